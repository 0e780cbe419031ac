package dev.onceward.spring.worker;

import static dev.onceward.spring.worker.DatabaseUrl.escape;
import static dev.onceward.spring.worker.DatabaseUrl.untranslatable;

import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Properties;
import org.postgresql.Driver;
import org.postgresql.PGProperty;

/** Translates the settings of PostgreSQL's driver. */
final class PostgresUrl {
    /** The starts of the names of the driver's settings that choose, protect or authenticate a connection. */
    private static final List<String> SAFEGUARDS = List.of(
            "ssl",
            "gss",
            "sspi",
            "jaas",
            "kerberos",
            "socketfactory",
            "channelbinding",
            "requireauth",
            "authentication");

    private static final List<String> TRANSLATED = List.of("ssl", "sslmode", "sslrootcert", "sslresponsetimeout");

    private PostgresUrl() {}

    static String of(String jdbcUrl, Properties given) {
        Properties settings = Driver.parseURL(jdbcUrl, given);
        if (settings == null) {
            throw untranslatable("its URL is malformed");
        }
        requireTranslatable(settings);

        String mode = sslMode(settings);
        StringBuilder url = new StringBuilder("postgres://")
                .append(escape(settings.getProperty("user", System.getProperty("user.name"))));
        if (settings.getProperty("password") != null) {
            url.append(':').append(escape(settings.getProperty("password")));
        }
        url.append("@%s:%s/%s?sslmode=%s"
                .formatted(
                        PGProperty.PG_HOST.getOrDefault(settings),
                        PGProperty.PG_PORT.getOrDefault(settings),
                        escape(settings.getProperty(PGProperty.PG_DBNAME.getName(), "")),
                        mode));
        if (mode.equals("verify-full")) {
            Path usual = Path.of(System.getProperty("user.home"), ".postgresql", "root.crt");
            url.append("&sslrootcert=").append(escape(settings.getProperty("sslrootcert", usual.toString())));
        }
        if (settings.getProperty("options") != null) {
            url.append("&options=").append(escape(settings.getProperty("options")));
        }
        return url.toString();
    }

    private static void requireTranslatable(Properties settings) {
        if (PGProperty.PG_HOST.getOrDefault(settings).contains(",")) {
            throw untranslatable("it has several hosts");
        }
        for (PGProperty property : PGProperty.values()) {
            String name = property.getName().toLowerCase(Locale.ROOT);
            String value = settings.getProperty(property.getName());
            boolean matters = SAFEGUARDS.stream().anyMatch(name::startsWith) && !TRANSLATED.contains(name);
            if (matters && value != null && !value.equals("disable") && !value.equals(property.getDefaultValue())) {
                throw untranslatable("Onceward has no equivalent of its setting " + property.getName());
            }
        }
    }

    private static String sslMode(Properties settings) {
        String ssl = settings.getProperty("ssl");
        String implied = "".equals(ssl) || Boolean.parseBoolean(ssl) ? "verify-full" : "prefer";
        String mode = settings.getProperty("sslmode", implied).toLowerCase(Locale.ROOT);
        return switch (mode) {
            case "disable", "prefer", "require", "verify-full" -> mode;
            // With "allow", the binary would never use TLS.
            case "allow" -> "prefer";
            // The binary also trusts the public authorities, so under "verify-ca" anyone's certificate would pass.
            default -> throw untranslatable("Onceward has no safe equivalent of sslmode=" + mode);
        };
    }
}
