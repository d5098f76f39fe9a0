import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDate;
import java.time.ZoneId;
import java.util.function.Consumer;

/** The five rules that split an app log, on a JSON tree. It edits the tree in place, and copies nothing. */
public final class AppLogRules {
    private static final ZoneId SHANGHAI = ZoneId.of("Asia/Shanghai");
    private static final String CRASH = Rules.OUT + "dwd.crash", LAUNCH = Rules.OUT + "dwd.launch", SCREEN = Rules.OUT + "dwd.screen";
    private static final String IMPRESSION = Rules.OUT + "dwd.impression", TAP = Rules.OUT + "dwd.tap";

    static void apply(byte[] value, Consumer<Rules.Result> emit) throws IOException {
        ObjectNode entry = (ObjectNode) Rules.JSON.readTree(value);
        String device = entry.path("device").path("id").asText();
        byte[] key = device.getBytes(StandardCharsets.UTF_8);
        long at = entry.path("at").asLong();

        JsonNode crash = entry.remove("crash");
        if (crash != null) {
            String text = crash.path("text").asText("");
            text = text.substring(0, text.offsetByCodePoints(0, Math.min(6, text.codePointCount(0, text.length()))));
            ObjectNode report = Rules.JSON.createObjectNode().put("device", device).put("code", crash.path("code").asInt());
            emit.accept(result(CRASH, key, report.put("text", text).put("at", at)));
        }
        entry.put("day", LocalDate.ofInstant(Instant.ofEpochMilli(at), SHANGHAI).toString());
        if (entry.hasNonNull("launch")) {
            emit.accept(result(LAUNCH, key, entry));
            return;
        }
        JsonNode impressions = entry.path("impressions"), taps = entry.path("taps");
        String screen = entry.path("screen").path("name").textValue();
        if (entry.hasNonNull("screen")) {
            entry.remove("impressions");
            entry.remove("taps");
            emit.accept(result(SCREEN, key, entry));
        }
        for (int slot = 0; slot < impressions.size(); slot++) {
            ObjectNode impression = (ObjectNode) impressions.get(slot);
            emit.accept(result(IMPRESSION, key, impression.put("slot", slot).put("device", device).put("screen", screen).put("at", at)));
        }
        for (JsonNode tap : taps) {
            String kind = tap.path("kind").asText();
            if (!kind.equals("scroll")) {
                ObjectNode touch = Rules.JSON.createObjectNode().put("device", device).put("screen", screen).put("kind", kind);
                emit.accept(result(TAP, key, touch.put("at", tap.path("at").asLong(at))));
            }
        }
    }

    private static Rules.Result result(String topic, byte[] key, JsonNode value) throws IOException {
        return new Rules.Result(topic, key, Rules.JSON.writeValueAsBytes(value));
    }
}
