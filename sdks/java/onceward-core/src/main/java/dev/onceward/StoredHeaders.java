package dev.onceward;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Which of a failed event's headers are stored. Any header may be a credential, so only known ones are. */
final class StoredHeaders {
    private static final Pattern DESCRIBES_THE_EVENT =
            Pattern.compile("content-(type|encoding)|trace(parent|state)|(correlation|message)-id|__typeid__"
                    + "|kafka-(topic|partition|offset|key)|ce[-_].*");
    /** CloudEvents allows any attribute. */
    private static final Pattern SECRET = Pattern.compile("auth|cookie|token|secret|password|api[-_]?key|signature");

    private StoredHeaders() {}

    /** By lower-case name. The names of the others are listed in {@code onceward-left-out}. */
    static Map<String, String> of(Map<String, String> headers) {
        Map<String, String> stored = new TreeMap<>();
        List<String> leftOut = new ArrayList<>();
        new TreeMap<>(headers).forEach((given, value) -> {
            String name = withoutNul(given).toLowerCase(Locale.ROOT);
            if (DESCRIBES_THE_EVENT.matcher(name).matches()
                    && !SECRET.matcher(name).find()) {
                stored.put(name, withoutNul(value));
            } else {
                leftOut.add(name);
            }
        });
        if (!leftOut.isEmpty()) {
            stored.put("onceward-left-out", String.join(" ", leftOut));
        }
        return stored;
    }

    private static String withoutNul(String text) {
        return text.replace('\0', '\uFFFD');
    }
}
