import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

/** Settles a paid order once. Usage: java -cp postgresql.jar OrderPaid.java EVENT_ID MEMBER AMOUNT */
public final class OrderPaid {
    private OrderPaid() {}

    public static void main(String[] args) throws SQLException {
        try (Connection db = DriverManager.getConnection(System.getenv("JDBC_URL"))) {
            // After an error, closing the connection rolls the transaction back.
            db.setAutoCommit(false);
            String result = settle(db, args[0], args[1], Long.parseLong(args[2]));
            db.commit();
            // Acknowledge the message here.
            System.out.println(result);
        }
    }

    static String settle(Connection db, String eventId, String member, long amount) throws SQLException {
        if (!(Boolean) run(db, "SELECT onceward.receive('settlement', ?)", eventId)) {
            return "duplicate";
        }

        // Post first: a refusal commits too, so that it stands when the event comes again.
        long points = amount / 100;
        Object posted = run(db, "SELECT onceward.post('point', ?, ?, ?)", eventId, member, points);
        if (posted.equals("conflict")) {
            throw new IllegalStateException(eventId + " was posted with another member or amount");
        }
        if (posted.equals("refused")) {
            return "refused";
        }

        run(db, "INSERT INTO settlements VALUES (?, ?, ?)", eventId, member, amount);
        String enqueue = "SELECT onceward.enqueue('receipt', ?, jsonb_build_object('member', ?, 'points', ?))";
        if (run(db, enqueue, eventId, member, points).equals("conflict")) {
            throw new IllegalStateException(eventId + " already has another receipt");
        }
        return "processed";
    }

    /** Returns the statement's one value, or null if it gives none. */
    private static Object run(Connection db, String sql, Object... values) throws SQLException {
        try (PreparedStatement statement = db.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setObject(i + 1, values[i]);
            }
            if (!statement.execute()) {
                return null;
            }
            try (ResultSet rows = statement.getResultSet()) {
                return rows.next() ? rows.getObject(1) : null;
            }
        }
    }
}
