package dev.onceward.spring.worker;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.convert.DurationUnit;

/**
 * Where the application's handlers get their calls.
 *
 * @param url Admin address of a running Onceward. If it is not set, an application with handlers starts its own.
 * @param token Secret of a token with the role "worker" at onceward.url.
 * @param worker How the handlers start and stop.
 * @param child The Onceward that the application starts if onceward.url is not set.
 */
@ConfigurationProperties("onceward")
public record WorkerProperties(
        URI url,
        String token,
        @DefaultValue Worker worker,
        @DefaultValue Child child) {

    @Override
    public String toString() {
        return "WorkerProperties"; // A record would print its secrets.
    }

    /**
     * How the handlers start and stop.
     *
     * @param autoStartup Whether handlers are called in the background once the application has started.
     * @param shutdownTimeout How long a stopping application waits for its handlers and their reports.
     */
    public record Worker(
            @DefaultValue("true") boolean autoStartup,

            @DefaultValue("20s") @DurationUnit(ChronoUnit.SECONDS)
            Duration shutdownTimeout) {}

    /**
     * The Onceward that the application starts.
     *
     * @param port Loopback port of the console and the admin API. 0 picks a free one.
     * @param operators Who may sign in to the console: each name, for the audit log, with a secret of 16 characters or
     *     more.
     * @param lease How soon the calls of an application that has died are noticed.
     * @param namespace Prefix of the keys that providers see, so that deployments can share an account at a provider.
     * @param databaseUrl The application's database as a postgres:// or mysql:// URL. By default it is derived from
     *     the DataSource.
     * @param binary An onceward executable to run in place of the one in the onceward-binary jar.
     * @param directory Where the executable is unpacked. The default is the system's temporary folder.
     */
    public record Child(
            @DefaultValue("0") int port,
            @DefaultValue Map<String, String> operators,

            @DefaultValue("30s") @DurationUnit(ChronoUnit.SECONDS)
            Duration lease,

            String namespace,
            String databaseUrl,
            Path binary,
            Path directory) {

        @Override
        public String toString() {
            return "Child"; // A record would print its secrets.
        }
    }
}
