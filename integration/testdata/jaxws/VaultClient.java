import java.nio.file.Files;
import java.nio.file.Path;
import javax.xml.ws.soap.MTOMFeature;

/** Sends the file "data" of a folder by MTOM to a guard and a pipe, and saves their replies beside it. */
public class VaultClient {
    public static void main(String[] args) throws Exception {
        Path folder = Path.of(args[0]);
        byte[] data = Files.readAllBytes(folder.resolve("data"));
        guard.Vault guard = new guard.VaultService().getVaultPort(new MTOMFeature());
        Files.write(folder.resolve("guard"), guard.reverse(data));
        Files.write(folder.resolve("guard_RT"), guard.reverseRT(data, 20000, 1));
        Files.write(folder.resolve("pipe"), new pipe.PService().getPPort(new MTOMFeature()).reverse(data));
    }
}
