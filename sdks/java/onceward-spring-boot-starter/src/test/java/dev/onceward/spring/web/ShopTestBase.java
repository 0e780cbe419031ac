package dev.onceward.spring.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.onceward.fixtures.Relay;
import dev.onceward.fixtures.Server;
import dev.onceward.fixtures.TestDatabase;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.test.context.DynamicPropertyRegistrar;
import tools.jackson.databind.json.JsonMapper;

/** One {@link Shop} on Tomcat and a database for all its tests. Each test has its own key, which is also its item. */
@SpringBootTest(
        classes = {Shop.class, ShopTestBase.Database.class},
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {
            "server.address=127.0.0.1",
            "spring.flyway.enabled=false",
            "spring.jpa.open-in-view=true",
            "spring.web.error.include-message=always",
            "onceward.requests.lease=2s",
            "onceward.requests.max-request=64KB",
            "onceward.requests.max-response=64KB"
        })
abstract class ShopTestBase {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    @Configuration(proxyBeanMethods = false)
    static class Database {
        @Bean
        TestDatabase database(@Value("${shop.on-mysql:false}") boolean onMysql) {
            TestDatabase database =
                    new TestDatabase(onMysql ? Server.mysqlAndMariadb().get(0) : Server.POSTGRES);
            database.execute(
                    "CREATE TABLE orders (id varchar(36) PRIMARY KEY, version int, item text, note varchar(36) UNIQUE)");
            return database;
        }

        @Bean
        Relay relay(TestDatabase database) throws IOException {
            return database.relay();
        }

        @Bean
        DynamicPropertyRegistrar url(TestDatabase database, Relay relay) {
            return properties -> properties.add("spring.datasource.url", () -> database.jdbcUrl(relay));
        }
    }

    final String key = UUID.randomUUID().toString();
    final CountDownLatch resume = new CountDownLatch(1);

    @Autowired
    TestDatabase db;

    @Autowired
    Relay relay;

    @LocalServerPort
    int port;

    @Autowired
    private HikariDataSource pool;

    @Autowired
    private IdempotencyAutoConfiguration.Connections keyPool;

    @AfterEach
    void resumeHandler() {
        resume.countDown();
    }

    HttpRequest.Builder unkeyed(String path) {
        return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(PATIENCE)
                .header("Authorization", "Bearer shop.mina.buy")
                .header("Content-Type", "application/json")
                .POST(BodyPublishers.ofString("{\"item\":\"" + key + "\"}"));
    }

    HttpRequest.Builder post(String path) {
        return unkeyed(path).header("Idempotency-Key", key);
    }

    static CompletableFuture<HttpResponse<String>> start(HttpRequest.Builder request) {
        return HTTP.sendAsync(request.build(), BodyHandlers.ofString());
    }

    static HttpResponse<String> send(HttpRequest.Builder request) {
        return start(request).join();
    }

    /** Such as {@code 201}, {@code 201 replayed} or {@code 409 in_flight}. */
    static String summary(HttpResponse<String> response) {
        String code = response.body().contains("urn:onceward:problem")
                ? " "
                        + JsonMapper.shared()
                                .readTree(response.body())
                                .get("code")
                                .stringValue()
                : "";
        return response.statusCode() + code + (header(response, "Idempotent-Replayed") == null ? "" : " replayed");
    }

    static String ask(HttpRequest.Builder request) {
        return summary(send(request));
    }

    static String header(HttpResponse<?> response, String name) {
        return response.headers().firstValue(name).orElse(null);
    }

    /** Sets what the handler does, once, after it has written its order. */
    void then(ShopController.Then then) {
        ShopController.THEN.put(key, then);
    }

    /** Starts a request, and returns when its handler has written its order and is waiting for {@link #resume}. */
    CompletableFuture<HttpResponse<String>> startAndPause(String path, ShopController.Then afterwards) {
        then((order, response) -> resume.await(1, TimeUnit.MINUTES) ? afterwards.apply(order, response) : null);
        CompletableFuture<HttpResponse<String>> answer = start(post(path));
        until(() -> !ShopController.THEN.containsKey(key));
        return answer;
    }

    long orders() {
        return db.count("orders WHERE item = ?", key);
    }

    long effects() {
        return db.count("onceward.effects WHERE concat(payload) LIKE ?", "%" + key + "%");
    }

    /** Ends an outage. The pools would otherwise find their dead connections one request at a time. */
    void restoreDatabase() {
        relay.restore();
        pool.getHikariPoolMXBean().softEvictConnections();
        ((HikariDataSource) keyPool.source()).getHikariPoolMXBean().softEvictConnections();
        until(() -> ask(post("/orders")
                        .setHeader("Idempotency-Key", UUID.randomUUID().toString()))
                .equals("200"));
    }

    void expectAnswerSavedAfterAnOutage() throws Exception {
        var first = startAndPause("/charge", (order, response) -> order);
        relay.cut();
        resume.countDown();

        assertThat(summary(first.join())).isEqualTo("201");
        restoreDatabase();
        until(() -> ask(post("/charge")).equals("201 replayed"));
        assertThat(orders()).isOne();
    }

    static void until(Callable<Boolean> condition) {
        await().atMost(PATIENCE).until(condition);
    }
}
