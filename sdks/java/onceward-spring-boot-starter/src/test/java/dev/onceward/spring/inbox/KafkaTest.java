package dev.onceward.spring.inbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import dev.onceward.Effects;
import dev.onceward.Ledger;
import dev.onceward.fixtures.Relay;
import dev.onceward.fixtures.Servers;
import dev.onceward.spring.Once;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.kafka.autoconfigure.KafkaAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.kafka.annotation.KafkaHandler;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.KafkaListenerEndpointRegistry;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.kafka.listener.CommonErrorHandler;
import org.springframework.kafka.listener.CommonLoggingErrorHandler;
import org.springframework.kafka.listener.DefaultErrorHandler;
import org.springframework.kafka.support.JsonKafkaHeaderMapper;
import org.springframework.kafka.support.converter.StringJacksonJsonMessageConverter;
import org.springframework.kafka.support.serializer.ErrorHandlingDeserializer;
import org.springframework.kafka.support.serializer.JacksonJsonDeserializer;
import org.springframework.messaging.MessageHeaders;
import org.springframework.scheduling.concurrent.SimpleAsyncTaskScheduler;
import org.springframework.transaction.event.TransactionalEventListener;
import org.springframework.util.Assert;
import org.springframework.util.backoff.FixedBackOff;
import tools.jackson.databind.json.JsonMapper;

/** {@code @Once} listeners on a real broker. Each test has its own topic, and a group of the same name. */
class KafkaTest extends ShopTest {
    /** Fails in the way that the event's id says. */
    static class Settlements {
        private final ApplicationContext app;
        private final AtomicInteger deadlocks = new AtomicInteger();

        Settlements(ApplicationContext app) {
            this.app = app;
        }

        void process(Paid paid) throws IOException {
            settle(app, paid);
            switch (paid.eventId()) {
                case "broken" -> throw new IOException("the event is broken");
                case "poor" -> app.getBean(Ledger.class).post("spend", "poor", "ana", -1);
                case "twofold" ->
                    Stream.of(1, 2).forEach(n -> app.getBean(Effects.class).enqueue("twofold", new GivePoint(n)));
                case "contended" -> {
                    if (deadlocks.incrementAndGet() <= 12) {
                        app.getBean(JdbcTemplate.class).execute("DO $$ BEGIN RAISE deadlock_detected; END $$");
                    }
                }
                default -> {}
            }
        }
    }

    static class Listener extends Settlements {
        Listener(ApplicationContext app) {
            super(app);
        }

        @KafkaListener(topics = "${topic}")
        @Once(consumer = "settlement", id = "#paid.eventId")
        public void on(Paid paid) throws IOException {
            process(paid);
        }
    }

    @KafkaListener(topics = "${topic}")
    static class Handlers extends Settlements {
        Handlers(ApplicationContext app) {
            super(app);
        }

        @KafkaHandler
        @Once(consumer = "settlement", id = "#paid.eventId")
        public void on(Paid paid) throws IOException {
            process(paid);
        }
    }

    static class Echo extends Settlements {
        private final KafkaTemplate<String, String> kafka;

        Echo(ApplicationContext app, KafkaTemplate<String, String> kafka) {
            super(app);
            this.kafka = kafka;
        }

        @KafkaListener(topics = "${topic}")
        @Once(consumer = "settlement", id = "#paid.eventId")
        public void on(Paid paid, ConsumerRecord<?, ?> record) throws IOException {
            if (paid.amount() > 0) {
                kafka.send(record.topic(), json(new Paid("echo of " + paid.eventId(), 0)))
                        .join();
            }
            process(paid);
        }
    }

    static class Retried extends Settlements {
        private final AtomicBoolean hasFailed = new AtomicBoolean();

        Retried(ApplicationContext app) {
            super(app);
        }

        @RetryableTopic(attempts = "2")
        @KafkaListener(topics = "${topic}")
        @Once(consumer = "settlement", id = "#paid.eventId")
        public void on(Paid paid) throws IOException {
            process(paid);
            Assert.state(hasFailed.getAndSet(true), "the first attempt fails");
        }
    }

    static class Service extends Settlements {
        Service(ApplicationContext app) {
            super(app);
        }

        @Once(consumer = "settlement", id = "#paid.eventId")
        public void on(Paid paid) throws IOException {
            process(paid);
        }
    }

    record CarelessListener(Service service) {
        @KafkaListener(topics = "${topic}")
        void on(Paid paid) {
            catchThrowable(() -> service.on(paid));
        }
    }

    record CatchingListener(Service service) {
        @KafkaListener(topics = "${topic}")
        void on(Paid paid) {
            try {
                service.on(paid);
            } catch (IOException | RuntimeException ignored) {
                // It carries on, as a listener that only logs does.
            }
        }
    }

    static class Announcer {
        private final ApplicationContext app;

        Announcer(ApplicationContext app) {
            this.app = app;
        }

        @KafkaListener(topics = "${topic}")
        @Once(consumer = "announcer", id = "#paid.eventId")
        public void on(Paid paid) {
            app.publishEvent(paid);
        }
    }

    static class Follower extends Settlements {
        Follower(ApplicationContext app) {
            super(app);
        }

        @TransactionalEventListener
        @Once(consumer = "settlement", id = "#paid.eventId")
        public void on(Paid paid) throws IOException {
            process(paid);
        }
    }

    @AutoClose
    private final Admin admin = Admin.create(Map.of("bootstrap.servers", Servers.kafka()));

    @AutoClose
    private final Producer<String, String> producer = new KafkaProducer<>(
            Map.of("bootstrap.servers", Servers.kafka()), new StringSerializer(), new StringSerializer());

    private String topic;
    private long sent;

    @BeforeEach
    void createTopic() throws Exception {
        topic = "once-" + UUID.randomUUID();
        sent = 0;
        admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all().get();
    }

    @AfterEach
    void deleteTopic() throws Exception {
        admin.deleteTopics(List.of(topic)).all().get();
    }

    Stream<Named<ApplicationContextRunner>> guarded() {
        ApplicationContextRunner converting = kafkaApp().withBean(StringJacksonJsonMessageConverter.class);
        ApplicationContextRunner listener = converting.withBean(Listener.class);
        ApplicationContextRunner transactional =
                listener.withPropertyValues("spring.kafka.producer.transaction-id-prefix=${topic}-");
        String json = JacksonJsonDeserializer.class.getName();
        ApplicationContextRunner deserializing = kafkaApp()
                .withPropertyValues(
                        "spring.kafka.consumer.properties.spring.json.value.default.type=" + Paid.class.getName());
        return Stream.of(
                Named.of("defaults", listener),
                Named.of("a handler that only logs", listener.withBean(CommonLoggingErrorHandler.class)),
                Named.of(
                        "a handler that skips at once",
                        listener.withBean(CommonErrorHandler.class, KafkaTest::skipAtOnce)),
                Named.of("Kafka transactions", transactional),
                Named.of(
                        "Kafka transactions and a handler",
                        transactional.withBean(CommonErrorHandler.class, KafkaTest::skipAtOnce)),
                Named.of(
                        "@KafkaHandler, a deserializer and auto-commit",
                        deserializing
                                .withBean(Handlers.class)
                                .withPropertyValues(
                                        "spring.kafka.consumer.value-deserializer=" + json,
                                        "spring.kafka.consumer.enable-auto-commit=true")),
                Named.of(
                        "ErrorHandlingDeserializer and manual acknowledgement",
                        deserializing
                                .withBean(Listener.class)
                                .withPropertyValues(
                                        "spring.kafka.consumer.value-deserializer="
                                                + ErrorHandlingDeserializer.class.getName(),
                                        "spring.kafka.consumer.properties.spring.deserializer.value.delegate.class="
                                                + json,
                                        "spring.kafka.listener.ack-mode=manual")));
    }

    @ParameterizedTest
    @MethodSource("guarded")
    void everyRecordIsProcessedOrSetAsideThroughAnOutage(ApplicationContextRunner runner) throws IOException {
        try (Relay relay = db.relay()) {
            through(relay, runner).run(app -> {
                assertThat(app.getBean(KafkaListenerEndpointRegistry.class).getListenerContainers())
                        .singleElement()
                        .extracting(it -> it.getContainerProperties()
                                .getKafkaConsumerProperties()
                                .get("enable.auto.commit"))
                        .isEqualTo("false");
                sendPaid("first");
                awaitCommitted();

                relay.cut();
                sendPaid("second", "first", "broken", "poor", "twofold", "contended");
                send("{\"amount\": 1}");
                send("not json");
                sendPaid("poor", "last");
                // More failures than any of the handlers allows.
                await().atMost(PATIENCE).until(() -> counted(app, "unavailable") > 11);
                assertThat(committed()).isEqualTo(1);
                relay.restore();
                awaitCommitted();

                assertThat(settled()).containsExactly("first", "second", "contended", "last");
                assertThat(setAside())
                        .containsExactly(
                                "broken|rejected",
                                "poor|refused",
                                "twofold|rejected",
                                "null|rejected",
                                "null|rejected");
                assertThat(db.count("onceward.effects")).isZero();
                assertThat(db.rows(
                                        "SELECT convert_from(body, 'UTF8'), headers FROM onceward.events_set_aside ORDER BY id")
                                .get(4))
                        .startsWith("not json|")
                        .contains(topic, "[\"kafka-offset\", \"8\"]", "[\"kafka-key\", \"member-1\"]")
                        .doesNotContain("hush");
            });
        }
    }

    @Test
    void aRecordThatCannotBeSetAsideIsNotPassed() throws IOException {
        try (Relay relay = db.relay()) {
            through(relay, kafkaApp())
                    .withBean(StringJacksonJsonMessageConverter.class)
                    .withBean(Listener.class)
                    .run(app -> {
                        relay.cut();
                        send("{\"amount\": 1}");
                        await().atMost(PATIENCE).until(() -> counted(app, "failed") > 2);
                        assertThat(committed()).isZero();
                        relay.restore();

                        sendPaid("broken");
                        awaitCommitted();
                        assertThat(setAside()).containsExactly("null|rejected", "broken|rejected");
                        double before = counted(app, "failed");
                        sendPaid("broken");
                        awaitCommitted();
                        assertThat(counted(app, "failed") - before)
                                .as("attempts")
                                .isEqualTo(5);
                    });
        }
    }

    @Test
    void aListenerThatCallsAOnceMethodWaitsOutAnOutage() throws IOException {
        try (Relay relay = db.relay()) {
            through(relay, kafkaApp())
                    .withBean(StringJacksonJsonMessageConverter.class)
                    .withBean(Service.class)
                    .withBean(CarelessListener.class)
                    .run(app -> {
                        relay.cut();
                        sendPaid("first", "broken", "last");
                        await().atMost(PATIENCE).until(() -> counted(app, "unavailable") > 2);
                        relay.restore();
                        awaitCommitted();
                        assertThat(settled()).containsExactly("first", "last");
                        assertThat(setAside()).containsExactly("broken|rejected");
                    });
        }
    }

    @Test
    void aStopDuringThatWaitLeavesTheRecordsInTheTopic() throws Exception {
        try (Relay relay = db.relay()) {
            through(relay, kafkaApp())
                    .withBean(StringJacksonJsonMessageConverter.class)
                    .withBean(Service.class)
                    .withBean(CatchingListener.class)
                    .run(app -> {
                        sendPaid("first");
                        awaitCommitted();
                        relay.cut();
                        sendPaid("second", "last");
                        await().atMost(PATIENCE).until(() -> counted(app, "unavailable") > 2);
                    });
        }
        assertThat(committed()).isEqualTo(1);
    }

    @Test
    void aMethodThatRunsAfterTheListenersCommitSetsItsOwnFailureAside() {
        kafkaApp()
                .withBean(StringJacksonJsonMessageConverter.class)
                .withBean(Announcer.class)
                .withBean(Follower.class)
                .withPropertyValues("topic=" + topic)
                .run(app -> {
                    sendPaid("broken", "poor", "last");
                    awaitCommitted();
                    assertThat(settled()).containsExactly("last");
                    assertThat(setAside()).containsExactly("broken|rejected", "poor|refused");
                });
    }

    @Test
    void anAspectThatSwallowsFailuresLosesNoRecord() {
        MethodInterceptor fallback = invocation -> {
            try {
                return invocation.proceed();
            } catch (IOException | RuntimeException swallowed) {
                return null;
            }
        };
        DefaultPointcutAdvisor aspect = new DefaultPointcutAdvisor(
                AnnotationMatchingPointcut.forMethodAnnotation(KafkaListener.class), fallback);
        aspect.setOrder(0);
        kafkaApp()
                .withBean(StringJacksonJsonMessageConverter.class)
                .withBean(Listener.class)
                .withBean(
                        DefaultPointcutAdvisor.class,
                        () -> aspect,
                        bean -> bean.setRole(BeanDefinition.ROLE_INFRASTRUCTURE))
                .withPropertyValues("topic=" + topic)
                .run(app -> {
                    sendPaid("poor", "last");
                    awaitCommitted();
                    assertThat(settled()).containsExactly("last");
                    assertThat(setAside()).containsExactly("poor|refused");
                });
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void neitherAReasonNorTheLogQuotesTheHeaders(CapturedOutput log) {
        // With no converter, Spring's complaint prints the whole message.
        kafkaApp().withBean(Listener.class).withPropertyValues("topic=" + topic).run(app -> {
            ProducerRecord<String, String> record = new ProducerRecord<>(topic, json(new Paid("first", 100)));
            new JsonKafkaHeaderMapper()
                    .fromHeaders(new MessageHeaders(Map.of("Authorization", "hush")), record.headers());
            sent = producer.send(record).get().offset() + 1;
            awaitCommitted();
            assertThat(db.rows("SELECT reason FROM onceward.events_set_aside"))
                    .singleElement()
                    .asString()
                    .contains("MessageConversionException")
                    .doesNotContain("hush");
            assertThat(log.getAll())
                    .contains("aside as rejected", "Cannot convert")
                    .doesNotContain("hush");
        });
    }

    @Test
    void aKafkaTransactionCommitsOnlyWhatSuccessfulAttemptsSent() {
        kafkaApp()
                .withBean(StringJacksonJsonMessageConverter.class)
                .withBean(Echo.class)
                .withPropertyValues(
                        "topic=" + topic,
                        "spring.kafka.producer.transaction-id-prefix=${topic}-",
                        "spring.kafka.consumer.isolation-level=read_committed")
                .run(app -> {
                    sendPaid("broken", "poor", "last");
                    await().atMost(PATIENCE).until(() -> settled().contains("echo of last"));
                    assertThat(settled()).containsExactly("last", "echo of last");
                });
    }

    @Test
    void aRetryTopicsSuccessClosesTheRecord() throws Exception {
        kafkaApp()
                .withBean(StringJacksonJsonMessageConverter.class)
                .withBean(Retried.class)
                .withBean(SimpleAsyncTaskScheduler.class)
                .withPropertyValues("topic=" + topic)
                .run(app -> {
                    sendPaid("poor", "flaky");
                    await().atMost(PATIENCE).until(() -> settled().contains("flaky"));
                    assertThat(setAside()).containsExactly("poor|refused", "flaky|retried");
                });
        admin.deleteTopics(List.of(topic + "-retry", topic + "-dlt")).all().get();
    }

    private ApplicationContextRunner kafkaApp() {
        return app().withConfiguration(AutoConfigurations.of(KafkaAutoConfiguration.class))
                .withPropertyValues(
                        "spring.kafka.bootstrap-servers=" + Servers.kafka(),
                        "spring.kafka.consumer.group-id=${topic}",
                        "spring.kafka.consumer.auto-offset-reset=earliest",
                        "spring.kafka.consumer.auto-commit-interval=10ms",
                        "spring.kafka.consumer.fetch-max-wait=20ms",
                        "spring.kafka.listener.poll-timeout=100ms",
                        "spring.datasource.hikari.connection-timeout=250");
    }

    private ApplicationContextRunner through(Relay relay, ApplicationContextRunner runner) {
        return runner.withPropertyValues("topic=" + topic, "spring.datasource.url=" + db.jdbcUrl(relay));
    }

    private static CommonErrorHandler skipAtOnce() {
        return new DefaultErrorHandler(new FixedBackOff(0, 0));
    }

    private static String json(Paid paid) {
        return JsonMapper.shared().writeValueAsString(paid);
    }

    private void sendPaid(String... ids) throws Exception {
        for (String id : ids) {
            send(json(new Paid(id, 100)));
        }
    }

    private void send(String value) throws Exception {
        ProducerRecord<String, String> record = new ProducerRecord<>(topic, "member-1", value);
        record.headers().add("Authorization", "hush".getBytes(UTF_8));
        sent = producer.send(record).get().offset() + 1;
    }

    private void awaitCommitted() {
        await().atMost(PATIENCE).until(() -> committed() == sent);
    }

    private long committed() throws Exception {
        return admin.listConsumerGroupOffsets(topic).partitionsToOffsetAndMetadata().get().values().stream()
                .mapToLong(OffsetAndMetadata::offset)
                .sum();
    }
}
