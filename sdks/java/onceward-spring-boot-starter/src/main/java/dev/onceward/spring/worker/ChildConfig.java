package dev.onceward.spring.worker;

import java.util.HashMap;
import java.util.Map;
import org.springframework.util.Assert;
import org.springframework.util.StringUtils;

/** The child's config. Its text only names variables, so it holds no secret, and no value needs escaping. */
final class ChildConfig {
    private static final int SHORTEST_SECRET = 16;

    private final StringBuilder toml = new StringBuilder("migrate = false\n");
    private final Map<String, String> variables = new HashMap<>();

    ChildConfig(WorkerProperties.Child settings, String databaseUrl, String workerToken) {
        Assert.state(
                databaseUrl.matches("(?s)(postgres|postgresql|mysql)://.*"),
                "onceward.child.database-url must be a postgres:// or mysql:// URL.");
        set("database", databaseUrl);
        set("lease", settings.lease().toMillis() + "ms");
        if (StringUtils.hasText(settings.namespace())) {
            set("namespace", settings.namespace());
        }
        toml.append("[admin]\n");
        set("listen", "127.0.0.1:" + settings.port());
        addToken("application", "worker", workerToken);
        settings.operators().forEach((name, secret) -> {
            Assert.state(
                    secret.strip().length() >= SHORTEST_SECRET && !secret.contains("${"),
                    "onceward.child.operators.%s needs %d characters or more, and no unresolved placeholder."
                            .formatted(name, SHORTEST_SECRET));
            addToken(name, "operator", secret);
        });
    }

    String toml() {
        return toml.toString();
    }

    Map<String, String> variables() {
        return variables;
    }

    private void addToken(String name, String role, String secret) {
        toml.append("[[admin.tokens]]\n");
        set("name", name);
        set("role", role);
        set("secret", secret);
    }

    private void set(String setting, String value) {
        // Java's own complaint about such a variable would quote it.
        Assert.state(value.indexOf(0) < 0, "The child's " + setting + " has a NUL character.");
        String variable = "ONCEWARD_SETTING_" + variables.size();
        variables.put(variable, value);
        toml.append("%s = \"${%s}\"\n".formatted(setting, variable));
    }
}
