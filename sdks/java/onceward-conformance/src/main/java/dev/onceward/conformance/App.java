package dev.onceward.conformance;

import dev.onceward.spring.RequestCaller;
import java.net.URI;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;

/** The app that conformance/README.md describes. */
@SpringBootApplication(proxyBeanMethods = false)
class App {
    public static void main(String[] arguments) {
        URI database = URI.create(System.getenv("CONFORMANCE_DATABASE"));
        String driver = database.getScheme().equals("mysql") ? "mysql" : "postgresql";
        String login = "user=" + database.getRawUserInfo().replaceFirst(":", "&password=");
        System.setProperty(
                "spring.datasource.url",
                "jdbc:%s://%s:%d%s?%s"
                        .formatted(driver, database.getHost(), database.getPort(), database.getRawPath(), login));
        SpringApplication.run(App.class, arguments);
        System.out.println("The app is ready");
    }

    @Bean
    RequestCaller caller() {
        return request -> request.getHeader("X-User");
    }
}
