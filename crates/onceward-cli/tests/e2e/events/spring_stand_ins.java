// What the Spring listing in docs/sql.md needs in order to run. The test puts that listing after this.

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

public final class Main {
    /** Like {@code @Transactional}, it commits unless the listener throws. */
    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(System.getenv("JDBC_URL"))) {
            connection.setAutoCommit(false);
            JdbcTemplate db = new JdbcTemplate(connection);
            new SettlementListener(db).onPaid(new OrderPaid(args[0], args[1], Long.parseLong(args[2])));
            connection.commit();
            Object last = db.lastResult;
            System.out.println(last.equals(false) ? "duplicate" : last.equals("created") ? "processed" : last);
        }
    }
}

record OrderPaid(String eventId, String member, long amount) {}

@interface Component {}

@interface Transactional {}

@interface KafkaListener {
    String topics();

    String groupId();
}

final class JdbcTemplate {
    private final Connection connection;
    Object lastResult;

    JdbcTemplate(Connection connection) {
        this.connection = connection;
    }

    <T> T queryForObject(String sql, Class<T> type, Object... values) {
        update(sql, values);
        return type.cast(lastResult);
    }

    void update(String sql, Object... values) {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            for (int i = 0; i < values.length; i++) {
                statement.setObject(i + 1, values[i]);
            }
            if (statement.execute()) {
                ResultSet rows = statement.getResultSet();
                rows.next();
                lastResult = rows.getObject(1);
            }
        } catch (SQLException error) {
            throw new IllegalStateException(error);
        }
    }
}
