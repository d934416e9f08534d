import java.io.File;
import java.io.FileInputStream;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.TreeSet;
import javax.security.auth.callback.CallbackHandler;
import javax.xml.parsers.DocumentBuilderFactory;
import org.apache.ws.security.*;
import org.apache.ws.security.components.crypto.CertificateStore;

/** Usage: Verify AUTHORITY ENVELOPE..., with the password in PASSWORD. It prints a line for each envelope. */
public class Verify {
    public static void main(String[] args) throws Exception {
        var trusted = (X509Certificate) CertificateFactory.getInstance("X.509").generateCertificate(new FileInputStream(args[0]));
        var store = new CertificateStore(new X509Certificate[] {trusted});
        CallbackHandler password = callbacks -> ((WSPasswordCallback) callbacks[0]).setPassword(System.getenv("PASSWORD"));
        var parsers = DocumentBuilderFactory.newInstance();
        parsers.setNamespaceAware(true);
        for (int i = 1; i < args.length; i++) {
            try {
                var found = new TreeSet<String>();
                var envelope = parsers.newDocumentBuilder().parse(new File(args[i]));
                for (var result : new WSSecurityEngine().processSecurityHeader(envelope, null, password, store)) {
                    switch ((Integer) result.get(WSSecurityEngineResult.TAG_ACTION)) {
                        case WSConstants.UT -> found.add("UsernameToken");
                        case WSConstants.TS -> found.add("Timestamp");
                        case WSConstants.SIGN -> found.add("Signature");
                    }
                }
                System.out.println("accepted " + found);
            } catch (WSSecurityException e) {
                System.out.println("rejected: " + e.getMessage());
            }
        }
    }
}
