import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** With each codec, commits one event of each of ten users, and aborts another. */
public class Transactions {
  public static void main(String[] args) {
    int second = 1_600_000_000;
    for (String codec : new String[] {"none", "gzip", "snappy", "lz4", "zstd"}) {
      Map<String, Object> settings =
          Map.of("bootstrap.servers", args[0], "transactional.id", "shop", "compression.type", codec);
      try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
        producer.initTransactions();
        for (String type : new String[] {"aborted", codec}) {
          producer.beginTransaction();
          for (int i = 0; i < 10; i++) {
            String value = "{\"user\":\"u%d\",\"type\":\"%s\",\"time\":%d}".formatted(i, type, second++);
            producer.send(new ProducerRecord<>("events", "u" + i, value));
          }
          producer.flush();
          if (type.equals("aborted")) {
            producer.abortTransaction();
          } else {
            producer.commitTransaction();
          }
        }
      }
    }
  }
}
