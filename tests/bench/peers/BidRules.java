import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The eight Nexmark rules on a JSON tree. Unlike rows in a table, they share the price, the time and the match, each worked out once. */
public final class BidRules {
    private static final BigDecimal RATE = new BigDecimal("0.8715"), LOW = BigDecimal.valueOf(871), HIGH = BigDecimal.valueOf(5000);
    private static final DateTimeFormatter PLACED = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSS");
    private static final DateTimeFormatter MINUTE = DateTimeFormatter.ofPattern("HH:mm");
    private static final Pattern PARTNER = Pattern.compile("[?&]src=([^&]*)");
    private static final Map<Long, String> HALLS = Map.of(50L, "north", 7L, "annex");
    private static final Map<String, String> CHANNELS = Map.of("kiosk", "k", "phone", "p");
    private static final String Q0 = topic(0), Q1 = topic(1), Q2 = topic(2), Q10 = topic(10);
    private static final String Q13 = topic(13), Q14 = topic(14), Q21 = topic(21), Q22 = topic(22);

    static void apply(byte[] value, Consumer<Rules.Result> emit) throws IOException {
        JsonNode bid = Rules.JSON.readTree(value);
        long lot = bid.path("lot").asLong();
        String link = bid.path("link").asText();
        BigDecimal price = bid.path("cents").decimalValue().multiply(RATE);
        LocalDateTime placed = LocalDateTime.parse(bid.path("placed").asText(), PLACED);

        emit.accept(new Rules.Result(Q0, null, value));
        emit.accept(result(Q1, null, about(lot).put("converted", price.setScale(2, RoundingMode.HALF_UP))));
        if (lot % 49 == 0) {
            emit.accept(result(Q2, null, about(lot).set("cents", bid.get("cents"))));
        }
        emit.accept(result(Q10, null, about(lot).put("day", placed.toLocalDate().toString()).put("minute", MINUTE.format(placed))));
        String hall = HALLS.get(lot % 100);
        if (hall != null) {
            emit.accept(result(Q13, Long.toString(lot).getBytes(StandardCharsets.UTF_8), about(lot).put("hall", hall)));
        }
        if (price.compareTo(LOW) > 0 && price.compareTo(HIGH) < 0) {
            String shift = placed.getHour() >= 9 && placed.getHour() < 17 ? "office" : "after_hours";
            emit.accept(result(Q14, null, about(lot).put("shift", shift).put("letters", letters(bid.path("memo").asText()))));
        }
        String source = source(bid.path("via").asText(), link);
        if (source != null) {
            emit.accept(result(Q21, null, about(lot).put("source", source)));
        }
        ObjectNode split = about(lot);
        ArrayNode dirs = split.putArray("dirs");
        String[] path = URI.create(link).getPath().split("/", -1);
        for (int i = 1; i <= 3; i++) {
            dirs.add(i < path.length ? path[i] : null);
        }
        emit.accept(result(Q22, null, split));
    }

    private static String source(String via, String link) {
        String channel = CHANNELS.get(via.toLowerCase(Locale.ROOT));
        if (channel != null) {
            return channel;
        }
        Matcher partner = PARTNER.matcher(link);
        return partner.find() ? partner.group(1) : null;
    }

    private static int letters(String memo) {
        int count = 0;
        for (int i = 0; i < memo.length(); i++) {
            count += memo.charAt(i) == 'a' ? 1 : 0;
        }
        return count;
    }

    private static String topic(int query) {
        return Rules.OUT + "nx.q" + query;
    }

    private static ObjectNode about(long lot) {
        return Rules.JSON.createObjectNode().put("lot", lot);
    }

    private static Rules.Result result(String topic, byte[] key, JsonNode value) throws IOException {
        return new Rules.Result(topic, key, Rules.JSON.writeValueAsBytes(value));
    }
}
