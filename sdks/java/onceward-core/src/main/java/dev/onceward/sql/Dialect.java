package dev.onceward.sql;

import dev.onceward.OncewardException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;

/** One database's way to do what the libraries need. */
public abstract sealed class Dialect permits Postgres, Mysql {
    public static final Dialect POSTGRES = new Postgres();
    /** MariaDB too. */
    public static final Dialect MYSQL = new Mysql();

    /** Reads a call's one row. */
    public interface Reader<T> {
        T read(ResultSet row) throws SQLException;
    }

    /** Undoes a step that would otherwise outlast its transaction. */
    public interface Undo extends AutoCloseable {
        @Override
        void close() throws SQLException;
    }

    /** The work that must stay in one transaction. */
    public enum Bracket {
        REQUEST,
        EVENT
    }

    /** The drivers answer this without a round trip. */
    public static Dialect of(Connection connection) throws SQLException {
        String product = connection.getMetaData().getDatabaseProductName();
        return switch (product) {
            case "PostgreSQL" -> POSTGRES;
            case "MySQL", "MariaDB" -> MYSQL;
            default ->
                throw new OncewardException(
                        "Onceward for Java needs PostgreSQL, MySQL or MariaDB, but the database is " + product + ".");
        };
    }

    /** The full name of one of the schema's tables, views or routines. */
    public abstract String qualified(String name);

    /** An expression for the time that the schema goes by, in milliseconds since 1970. */
    public abstract String clock();

    public final <T> T call(Connection connection, Routine routine, Reader<T> reader) throws SQLException {
        Sql sql = sql(routine);
        try (PreparedStatement statement = connection.prepareStatement(sql.text())) {
            for (int i = 0; i < sql.parameters().size(); i++) {
                statement.setObject(i + 1, sql.parameters().get(i));
            }
            ResultSet row = statement.executeQuery();
            row.next();
            return reader.read(row);
        }
    }

    public abstract Routine.Headers headers(ResultSet row, String column) throws SQLException;

    /** Whether a failed statement keeps the rest of its transaction from committing. */
    public abstract boolean abortsOnError();

    /**
     * Lets {@link #closeBracket} tell whether the transaction is still the same. After a deadlock or DDL, MySQL
     * silently begins another.
     */
    public abstract void openBracket(Connection transaction, Bracket bracket) throws SQLException;

    /** Throws if the transaction has ended since {@link #openBracket}. */
    public abstract void closeBracket(Connection transaction, Bracket bracket) throws SQLException;

    /** The migrations in order, starting with version 1. */
    public abstract List<String> migrations();

    public abstract boolean hasSchema(Statement sql) throws SQLException;

    /** Takes the lock that the binary migrates under. */
    public abstract Undo lockSchema(Statement sql) throws SQLException;

    public abstract void migrate(Statement sql, String migration) throws SQLException;

    /** Sets READ COMMITTED and the limits, before the transaction's first statement. */
    abstract Undo configure(Statement sql, Duration lockWait, Duration idle) throws SQLException;

    abstract Sql sql(Routine routine);

    record Sql(String text, List<Object> parameters) {}
}
