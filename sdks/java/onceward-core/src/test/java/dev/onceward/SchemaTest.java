package dev.onceward;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.onceward.fixtures.Server;
import dev.onceward.fixtures.TestDatabase;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.postgresql.ds.PGSimpleDataSource;

class SchemaTest {
    @AutoClose
    private final TestDatabase db = new TestDatabase();

    private final Schema schema = new Schema(db.dataSource());

    @Test
    void theMigrationsAreThoseOfTheBinary() throws Exception {
        assertThat(Migrations.all()).isEqualTo(Binary.json("migrate", "--print").findValuesAsString("sql"));
    }

    @Test
    void manyInstancesMigrateAtOnceWhateverTheDefaultIsolation() throws Exception {
        db.execute("ALTER DATABASE " + db.rows("SELECT current_database()").get(0)
                + " SET default_transaction_isolation = 'serializable'");
        migrateTogether(schema);
        assertThat(db.count("onceward.migrations")).isEqualTo(Migrations.all().size());
    }

    @ParameterizedTest
    @MethodSource(Server.MYSQL_AND_MARIADB)
    void onMysqlManyInstancesFinishAMigrationThatWasCutShort(Server server) throws Exception {
        try (TestDatabase mysql = new TestDatabase(server)) {
            Schema onMysql = new Schema(mysql.dataSource());
            assertThatThrownBy(onMysql::check).hasMessageContainingAll("schema is missing", "Migrations --mysql 0");
            onMysql.migrate();
            mysql.execute("DELETE FROM onceward.migrations");
            mysql.execute("DROP PROCEDURE onceward.sweep");
            assertThatThrownBy(onMysql::check).hasMessageContaining("schema is missing");

            migrateTogether(onMysql);
            onMysql.check();
            mysql.execute("INSERT INTO onceward.event_marks (consumer, event_id, accepted_at, accepted_by, expires_at)"
                    + " VALUES ('c', 'expired', 0, 0, 1), ('c', 'for ever', 0, 0, NULL)");
            assertThat(onMysql.sweep()).isFalse();
            assertThat(mysql.rows("SELECT event_id FROM onceward.event_marks")).containsExactly("for ever");
        }
    }

    @Test
    void theMigrationsForMysqlAreThoseOfTheBinary() throws Exception {
        assertThat(Migrations.allForMysql())
                .isEqualTo(Binary.json("migrate", "--print", "--database", "mysql://127.0.0.1/unused")
                        .findValuesAsString("sql"));
    }

    private static void migrateTogether(Schema schema) throws Exception {
        CyclicBarrier together = new CyclicBarrier(6);
        Callable<Void> start = () -> {
            together.await();
            schema.migrate();
            return null;
        };
        ExecutorService threads = Executors.newCachedThreadPool();
        for (Future<Void> started : threads.invokeAll(Collections.nCopies(together.getParties(), start))) {
            started.get();
        }
        threads.shutdown();
    }

    @Test
    void aSchemaThatIsMissingOrOldFailsTheCheck() {
        assertThatThrownBy(schema::check).hasMessageContaining("schema is missing");
        db.execute(Migrations.all().get(0));
        assertThatThrownBy(schema::check).hasMessageContaining("is version 1").hasMessageContaining("Migrations 1");
        schema.migrate();
        schema.check();
    }

    @Test
    void aLaterSchemaWillDoUnlessItSaysOtherwise() {
        schema.migrate();
        db.execute("INSERT INTO onceward.migrations VALUES (98, 1)");
        schema.migrate();
        db.execute("INSERT INTO onceward.migrations VALUES (99, 99)");
        assertThatThrownBy(schema::migrate).hasMessageContaining("version 99").hasMessageContaining("too old for");
        assertThatThrownBy(schema::check).hasMessageContaining("too old for");
    }

    @Test
    void rolesKeepTheirLevelThroughAMigration() {
        String role = "r" + UUID.randomUUID().toString().replace("-", "");
        db.execute(Migrations.all().get(0));
        List<String> levels = List.of("read", "write", "service");
        levels.forEach(level -> db.execute(
                "CREATE ROLE %1$s%2$s; SELECT onceward.grant_access('%1$s%2$s', '%2$s')".formatted(role, level)));
        try {
            schema.migrate();
            String may = """
                    SELECT has_function_privilege(?, oid, 'EXECUTE') FROM pg_proc
                    WHERE proname IN ('confirm', 'forget_refusal', 'set_aside', 'sweep') ORDER BY proname""";
            assertThat(db.rows(may, role + "read")).containsExactly("f", "f", "f", "f");
            assertThat(db.rows(may, role + "write")).containsExactly("t", "f", "t", "t");
            assertThat(db.rows(may, role + "service")).containsExactly("t", "t", "t", "t");

            PGSimpleDataSource writer = (PGSimpleDataSource) db.dataSource();
            writer.setOptions("-c role=" + role + "write");
            new Schema(writer).migrate();
            assertThat(new Schema(writer).sweep()).isFalse();
        } finally {
            levels.forEach(level -> db.execute("DROP OWNED BY %1$s; DROP ROLE %1$s".formatted(role + level)));
        }
    }

    @Test
    void anotherKindOfDatabaseIsNamed() throws SQLException {
        DatabaseMetaData oracle = answering(DatabaseMetaData.class, null, "getDatabaseProductName", "Oracle");
        Connection connection = answering(Connection.class, db.dataSource().getConnection(), "getMetaData", oracle);
        Schema elsewhere = new Schema(answering(DataSource.class, null, "getConnection", connection));
        assertThatThrownBy(elsewhere::migrate).hasMessageContaining("but the database is Oracle");
    }

    @Test
    void sweepingIsBoundedAndTakesOnlyWhatHasExpired() {
        schema.migrate();
        db.execute("""
                INSERT INTO onceward.event_marks (consumer, event_id, accepted_at, expires_at, rules)
                SELECT 'c', n, 0, 1, 0 FROM generate_series(1, 1500) AS n;
                INSERT INTO onceward.event_marks (consumer, event_id, accepted_at, expires_at, rules)
                VALUES ('c', 'for ever', 0, NULL, 0), ('c', 'later', 0, onceward.now_ms() + 3600000, 0);
                INSERT INTO onceward.tallies (name, label) SELECT 'duplicate_events', 'c' FROM generate_series(1, 1200);
                INSERT INTO onceward.tally_minutes VALUES (0, 'duplicate_events', 7);
                INSERT INTO onceward.request_keys (key, expires_at, harmless, lease_until,
                    token, ttl, created_at, deadline, by_credential, scope, caller, fingerprint, summary)
                SELECT *, 1, 1, 0, 0, false, '', '', '', '' FROM (VALUES
                    ('expired', 1, false, 0), ('abandoned', NULL, true, 0), ('unknown', NULL, false, 0),
                    ('answered', onceward.now_ms() + 3600000, true, 0), ('running', NULL, true, onceward.now_ms() + 3600000)
                ) AS keys""");

        assertThat(schema.sweep()).isTrue();
        assertThat(db.count("onceward.event_marks")).isEqualTo(502);
        assertThat(schema.sweep()).isFalse();

        assertThat(db.rows("SELECT event_id FROM onceward.event_marks")).containsOnly("for ever", "later");
        assertThat(db.rows("SELECT key FROM onceward.request_keys")).containsOnly("unknown", "answered", "running");
        assertThat(db.count("onceward.tallies")).isZero();
        assertThat(db.rows("SELECT * FROM onceward.tally_totals")).containsExactly("duplicate_events|c|1200");
        assertThat(db.rows("SELECT sum(total) FROM onceward.tally_minutes")).containsExactly("1200");
    }

    private static <T> T answering(Class<T> type, T real, String name, Object answer) {
        return type.cast(Proxy.newProxyInstance(
                SchemaTest.class.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, arguments) -> method.getName().equals(name) ? answer : method.invoke(real, arguments)));
    }
}
