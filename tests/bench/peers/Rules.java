import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;

/** The main workload's two rules on a JSON tree: the best case for a job that loads its rules, which would interpret them on top. */
public final class Rules {
    public static class Result {
        public String topic;
        public byte[] key;
        public byte[] value;

        public Result() {}

        Result(String topic, byte[] key, byte[] value) {
            this.topic = topic;
            this.key = key;
            this.value = value;
        }
    }

    static final ObjectMapper JSON = new ObjectMapper();
    static final String OUT = System.getenv("OUT");

    static List<String> sources() {
        return List.of(System.getenv("SOURCES").split(","));
    }

    static void apply(byte[] value, Consumer<Result> emit) {
        try {
            JsonNode event = JSON.readTree(value);
            String type = event.path("type").asText();
            if (type.equals("heartbeat")) {
                return;
            }
            JsonNode user = event.path("user");
            byte[] key = user.path("id").asText().getBytes(StandardCharsets.UTF_8);
            double amount = event.path("amount").asDouble();
            ObjectNode clean = JSON.createObjectNode();
            clean.set("id", event.get("event_id"));
            clean.set("ts", event.get("ts"));
            clean.set("uid", user.get("id"));
            clean.put("os", event.path("device").path("os").asText().toUpperCase(Locale.ROOT));
            clean.set("city", event.path("geo").get("city"));
            clean.set("url", event.path("page").get("url"));
            clean.put("total", amount * event.path("quantity").asInt());
            clean.put("vip", user.path("level").asInt() >= 3);
            emit.accept(new Result(OUT + "clean." + type, key, JSON.writeValueAsBytes(clean)));
            if (type.equals("purchase") && amount > 900) {
                emit.accept(new Result(OUT + "alerts", key, value));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
