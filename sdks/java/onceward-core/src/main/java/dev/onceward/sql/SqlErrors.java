package dev.onceward.sql;

import java.sql.SQLException;
import java.sql.SQLTransientException;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Says what an error means. An error from a MySQL server has a number, and is judged by that: the drivers disagree on
 * its class and its SQLSTATE, and MariaDB's reports even a procedure's refusal as a transient connection failure.
 */
public final class SqlErrors {
    /**
     * The connection, resources, a shutdown, I/O, a replica, a failed login, a missing database, a lock or idle timeout,
     * and a pooler's mixed-up statements.
     */
    private static final Pattern OUTAGE_STATES =
            Pattern.compile("(08|53|57|58|25006|28|3D000|55P03|25P03|26000|42P05).*");

    private static final Set<Integer> MYSQL_OUTAGES = Set.of(
            3, 1021, 1030, 1114, 1180, 1598, 3100, // a full or failing disk, or a failed commit
            1037, 1038, 1041, 1203, 1226, 1461, // memory, and limits on connections and statements
            1044, 1049, // a missing database
            1205, // a lock timeout
            1290, 1836, // a replica
            1317, 1927, 1969, 3024, 4031); // a statement or a connection that was killed, or ran out of time

    /** What the procedures raise under such settings. */
    private static final String COULD_LOSE_COMMITS = "55000";

    /** A deadlock, and MariaDB's conflict under snapshot isolation. */
    private static final Set<Integer> MYSQL_CONTENTION = Set.of(1213, 1020);

    private SqlErrors() {}

    /** The database could not do the work now, through no fault of the work. */
    public static boolean isOutage(SQLException e) {
        String state = String.valueOf(e.getSQLState());
        if (OUTAGE_STATES.matcher(state).matches()) {
            return true;
        }
        return isMysqls(e)
                ? MYSQL_OUTAGES.contains(e.getErrorCode()) || state.equals(COULD_LOSE_COMMITS)
                : e instanceof SQLTransientException;
    }

    /** The transaction lost a race with another, and may succeed at once if it is run again from its start. */
    public static boolean isContention(SQLException e) {
        return isMysqls(e)
                ? MYSQL_CONTENTION.contains(e.getErrorCode())
                : String.valueOf(e.getSQLState()).startsWith("40");
    }

    private static boolean isMysqls(SQLException e) {
        return e.getErrorCode() > 0;
    }
}
