import java.util.Properties;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.serialization.AbstractDeserializationSchema;
import org.apache.flink.connector.base.DeliveryGuarantee;
import org.apache.flink.connector.kafka.sink.KafkaRecordSerializationSchema;
import org.apache.flink.connector.kafka.sink.KafkaSink;
import org.apache.flink.connector.kafka.source.KafkaSource;
import org.apache.flink.connector.kafka.source.enumerator.initializer.OffsetsInitializer;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.kafka.clients.producer.ProducerRecord;

/** A workload on Flink, exactly once, as one chained task. The arguments: the checkpoint interval in ms, and the rules. */
public final class FlinkJob {
    public static void main(String[] args) throws Exception {
        String brokers = System.getenv("BROKERS");
        String group = System.getenv("GROUP");
        var env = StreamExecutionEnvironment.getExecutionEnvironment();
        env.setParallelism(Runtime.getRuntime().availableProcessors());
        env.enableCheckpointing(Long.parseLong(args[0]));
        env.getConfig().enableObjectReuse();

        var source = KafkaSource.<byte[]>builder()
                .setBootstrapServers(brokers).setGroupId(group).setTopics(Rules.sources())
                .setStartingOffsets(OffsetsInitializer.earliest())
                .setProperty("isolation.level", "read_committed")
                .setProperty("max.poll.records", "1000")
                .setValueOnlyDeserializer(new AbstractDeserializationSchema<byte[]>() {
                    @Override
                    public byte[] deserialize(byte[] value) {
                        return value;
                    }
                }).build();

        var producer = new Properties();
        producer.put("transaction.timeout.ms", "60000");
        producer.put("compression.type", "lz4");
        producer.put("batch.size", "262144");
        producer.put("linger.ms", "20");
        KafkaRecordSerializationSchema<Rules.Result> route = (r, context, time) -> new ProducerRecord<>(r.topic, r.key, r.value);
        var sink = KafkaSink.<Rules.Result>builder()
                .setBootstrapServers(brokers).setKafkaProducerConfig(producer)
                .setDeliveryGuarantee(DeliveryGuarantee.EXACTLY_ONCE).setTransactionalIdPrefix(group)
                .setRecordSerializer(route).build();

        FlatMapFunction<byte[], Rules.Result> rules = switch (args[1]) {
            case "events" -> (value, out) -> Rules.apply(value, out::collect);
            case "typed" -> (value, out) -> TypedRules.apply(value, out::collect);
            case "nexmark_stateless" -> (value, out) -> BidRules.apply(value, out::collect);
            case "app_log_split" -> (value, out) -> AppLogRules.apply(value, out::collect);
            default -> throw new IllegalArgumentException("no rules are called " + args[1]);
        };
        env.fromSource(source, WatermarkStrategy.noWatermarks(), "events")
                .flatMap(rules)
                .returns(Rules.Result.class)
                .sinkTo(sink);
        env.execute(group);
    }
}
