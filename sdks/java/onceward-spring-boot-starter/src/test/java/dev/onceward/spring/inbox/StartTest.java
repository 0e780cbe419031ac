package dev.onceward.spring.inbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.onceward.Migrations;
import dev.onceward.fixtures.Server;
import dev.onceward.fixtures.Servers;
import dev.onceward.fixtures.TestDatabase;
import dev.onceward.spring.Once;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.flyway.autoconfigure.FlywayAutoConfiguration;
import org.springframework.boot.kafka.autoconfigure.KafkaAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.support.Acknowledgment;
import org.springframework.scheduling.annotation.Async;
import org.springframework.transaction.annotation.Propagation;
import org.springframework.transaction.annotation.Transactional;

/** What stops an application's start, and what the start does to the schema. */
class StartTest extends ShopTest {
    private static final String JAVA =
            Path.of(System.getProperty("java.home"), "bin", "java").toString();

    static class Private {
        @Once(consumer = "c", id = "#id")
        private void on(String id) {}
    }

    static class Final {
        @Once(consumer = "c", id = "#id")
        public final void on(String id) {}
    }

    static class Later {
        @Once(consumer = "c", id = "#id")
        public CompletableFuture<Void> on(String id) {
            return new CompletableFuture<>();
        }
    }

    static class Elsewhere {
        @Async
        @Once(consumer = "c", id = "#id")
        public void on(String id) {}
    }

    static class ConstantId {
        @Once(consumer = "c", id = "paid.eventId")
        public void on(Paid paid) {}
    }

    static class WrongParameter {
        @Once(consumer = "c", id = "#order.eventId")
        public void on(Paid paid) {}
    }

    static class WrongProperty {
        @Once(consumer = "c", id = "#paid.eventID")
        public void on(Paid paid) {}
    }

    static class NoUnit {
        @Once(consumer = "c", id = "#id", keepFor = "30")
        public void on(String id) {}
    }

    static class UnsetName {
        @Once(consumer = "${unset}", id = "#id")
        public void on(String id) {}
    }

    static class SecondTransaction {
        @Once(consumer = "c", id = "#id")
        @Transactional(propagation = Propagation.REQUIRES_NEW)
        public void on(String id) {}
    }

    static class OtherDatabase {
        @Once(consumer = "c", id = "#id")
        @Transactional("other")
        public void on(String id) {}
    }

    static class Batch {
        @KafkaListener(topics = "t", batch = "true")
        @Once(consumer = "c", id = "#ids[0]")
        public void on(List<String> ids) {}
    }

    static class ByHand {
        @KafkaListener(topics = "t")
        @Once(consumer = "c", id = "#id")
        public void on(String id, Acknowledgment acknowledgment) {}
    }

    static class Swallowing {
        @KafkaListener(topics = "t", errorHandler = "logOnly")
        @Once(consumer = "c", id = "#id")
        public void on(String id) {}
    }

    static Stream<Arguments> misuses() {
        return Stream.of(
                Arguments.of(Private.class, "private, static or final"),
                Arguments.of(Final.class, "private, static or final"),
                Arguments.of(Later.class, "must return void"),
                Arguments.of(Elsewhere.class, "@Async"),
                Arguments.of(ConstantId.class, "must read a parameter"),
                Arguments.of(WrongParameter.class, "#order, which is not a parameter"),
                Arguments.of(WrongProperty.class, "reads eventID"),
                Arguments.of(NoUnit.class, "needs a unit"),
                Arguments.of(UnsetName.class, "not set"),
                Arguments.of(SecondTransaction.class, "must join"),
                Arguments.of(OtherDatabase.class, "other is for another"),
                Arguments.of(Batch.class, "a batch has many ids"),
                Arguments.of(ByHand.class, "acknowledge before the commit"),
                Arguments.of(Swallowing.class, "errorHandler could skip"));
    }

    @ParameterizedTest
    @MethodSource("misuses")
    void aMisuseStopsTheStart(Class<?> bean, String why) {
        DataSource own = db.dataSource();
        app().withConfiguration(AutoConfigurations.of(KafkaAutoConfiguration.class))
                .withPropertyValues(
                        "spring.kafka.bootstrap-servers=" + Servers.kafka(), "spring.kafka.listener.auto-startup=false")
                .withBean("other", JdbcTransactionManager.class, () -> new JdbcTransactionManager(db.dataSource()))
                .withBean("own", JdbcTransactionManager.class, () -> new JdbcTransactionManager(own))
                .withBean(DataSource.class, () -> own)
                .withBean(bean)
                .run(app -> assertThat(app)
                        .getFailure()
                        .hasStackTraceContaining("@Once cannot be used on")
                        .hasStackTraceContaining(why));
    }

    @ParameterizedTest
    @MethodSource(Server.ALL)
    void flywayCanApplyThePrintedSchemaBeforeItIsChecked(Server server, @TempDir Path folder) throws Exception {
        try (TestDatabase empty = new TestDatabase(server)) {
            ApplicationContextRunner runner = app().withConfiguration(
                            AutoConfigurations.of(FlywayAutoConfiguration.class))
                    .withPropertyValues(
                            "spring.datasource.url=" + empty.jdbcUrl(),
                            "onceward.migrate=false",
                            "spring.flyway.locations=filesystem:" + folder);
            runner.run(app -> assertThat(app).getFailure().hasMessageContaining("schema is missing"));

            Path core = Path.of(Migrations.class
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
                    .toURI());
            Process print = new ProcessBuilder(
                            JAVA,
                            "-cp",
                            core.toString(),
                            "dev.onceward.Migrations",
                            empty.isPostgres() ? "0" : "--mysql")
                    .redirectOutput(folder.resolve("V1__onceward.sql").toFile())
                    .start();
            assertThat(print.waitFor()).isZero();
            runner.run(app -> assertThat(app).hasNotFailed());
        }
    }

    @Test
    void anApplicationWithoutTheOptionalLibrariesWorksAndSweeps() throws Exception {
        String optional =
                ".*(kafka|micrometer-(core|tracing|metrics)|flyway|jpa|hibernate|spring-orm|spring-data|boot-data|aspectj"
                        + "|web|servlet|tomcat|security|actuator|health|spring-messaging|http-converter)[^/]*\\.jar";
        String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !entry.matches(optional))
                .collect(Collectors.joining(File.pathSeparator));
        try (TestDatabase empty = new TestDatabase()) {
            ProcessBuilder command = new ProcessBuilder(
                    JAVA, "-XX:TieredStopAtLevel=1", "-cp", classPath, BareApplication.class.getName());
            command.environment().put("SPRING_DATASOURCE_URL", empty.jdbcUrl());
            Process bare = command.redirectErrorStream(true).start();
            String output = new String(bare.getInputStream().readAllBytes(), UTF_8);
            assertThat(bare.waitFor()).as(output).isZero();
            assertThat(output).doesNotContain("WARN");
            assertThat(empty.rows("SELECT onceward.balance('ana')")).containsExactly("5");
            assertThat(empty.count("onceward.event_marks")).isZero();
        }
    }
}
