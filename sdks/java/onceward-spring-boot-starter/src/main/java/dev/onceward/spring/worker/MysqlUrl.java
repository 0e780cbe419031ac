package dev.onceward.spring.worker;

import static dev.onceward.spring.worker.DatabaseUrl.escape;
import static dev.onceward.spring.worker.DatabaseUrl.untranslatable;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Translates the settings of Connector/J and of MariaDB's driver, neither of which the starter depends on. */
final class MysqlUrl {
    private static final Pattern ONE_HOST = Pattern.compile("jdbc:(?<driver>mysql|mariadb)://"
            + "(?<host>[-\\w.]+|\\[[\\p{XDigit}:.]+])(?::(?<port>\\d+))?/(?<database>[^?]+)(?:\\?(?<query>.*))?");
    /** Parts of the names of the drivers' settings that choose, protect or authenticate a connection. */
    private static final Pattern SAFEGUARD = Pattern.compile("ssl|tls|cert|(key|trust)store|socketfactory|localsocket"
            + "|socks|pipe|auth|credential|serverrsa|password\\d|dnssrv|transform|^(host|port|dbname|database)$");

    private static final List<String> TRANSLATED =
            List.of("sslmode", "usessl", "requiressl", "verifyservercertificate", "serversslcert");

    private final boolean isConnectorJ;
    private final Map<String, String> settings = new HashMap<>();

    private MysqlUrl(boolean isConnectorJ) {
        this.isConnectorJ = isConnectorJ;
    }

    static String of(String jdbcUrl, Properties given) {
        Matcher url = ONE_HOST.matcher(jdbcUrl);
        if (!url.matches()) {
            throw untranslatable("its URL does not have the form //host:port/name, with one host");
        }
        return new MysqlUrl(url.group("driver").equals("mysql")).translate(url, given);
    }

    private String translate(Matcher url, Properties given) {
        given.forEach((name, value) -> settings.put(key(name.toString()), value.toString()));
        // The drivers differ in whether the URL overrides the other settings.
        BiConsumer<String, String> set = isConnectorJ ? settings::putIfAbsent : settings::put;
        for (String pair : Objects.toString(url.group("query"), "").split("&")) {
            String[] parts = pair.split("=", 2);
            set.accept(key(parts[0]), parts.length == 2 ? decode(parts[1]) : "");
        }
        for (String name : settings.keySet()) {
            String lower = name.toLowerCase(Locale.ROOT);
            if (SAFEGUARD.matcher(lower).find() && !TRANSLATED.contains(lower)) {
                throw untranslatable("Onceward has no equivalent of its setting " + name);
            }
        }
        String mode = sslMode();
        String password = settings.containsKey("password") ? ":" + escape(settings.get("password")) : "";
        return "mysql://%s%s@%s:%s/%s?ssl-mode=%s%s"
                .formatted(
                        escape(settings.getOrDefault("user", System.getProperty("user.name"))),
                        password,
                        url.group("host"),
                        Objects.toString(url.group("port"), "3306"),
                        escape(decode(url.group("database"))),
                        mode,
                        mode.equals("verify_identity") ? authority() : "");
    }

    private String sslMode() {
        String mode = (isConnectorJ ? modeOfConnectorJ() : modeOfMariadb()).toLowerCase(Locale.ROOT);
        return switch (mode) {
            case "disabled", "disable" -> "disabled";
            case "preferred" -> "preferred";
            case "required", "trust" -> "required";
            case "verify_identity", "verify-full", "verify_full" -> "verify_identity";
            // The binary also trusts the public authorities, so under "verify_ca" anyone's certificate would pass.
            default -> throw untranslatable("Onceward has no safe equivalent of sslMode=" + mode);
        };
    }

    /** The older settings count only where there is no {@code sslMode}. */
    private String modeOfConnectorJ() {
        if (settings.containsKey("sslMode")) {
            return settings.get("sslMode");
        } else if (!isOn("useSSL", true)) {
            return "disabled";
        } else if (isOn("verifyServerCertificate", false)) {
            return "verify_ca";
        }
        return isOn("requireSSL", false) ? "required" : "preferred";
    }

    private String modeOfMariadb() {
        return isOn("usessl", false) ? "verify-full" : settings.getOrDefault("sslmode", "preferred");
    }

    private String authority() {
        String certificate = settings.get("serversslcert");
        if (certificate != null && certificate.matches("(?s)(classpath:|-----BEGIN).*")) {
            throw untranslatable("its serverSslCert is not a file");
        }
        return certificate == null ? "" : "&ssl-ca=" + escape(certificate);
    }

    private boolean isOn(String name, boolean byDefault) {
        return settings.containsKey(name) ? !settings.get(name).matches("(?i)false|no|0") : byDefault;
    }

    /** Only MariaDB's driver ignores the case of a setting's name. */
    private String key(String name) {
        return isConnectorJ ? name : name.toLowerCase(Locale.ROOT);
    }

    /** MariaDB's driver takes its URL literally. */
    private String decode(String text) {
        try {
            return isConnectorJ ? URLDecoder.decode(text, UTF_8) : text;
        } catch (IllegalArgumentException quotesThePassword) {
            throw untranslatable("its URL has a % that starts no escape");
        }
    }
}
