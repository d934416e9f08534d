import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import javax.xml.ws.Endpoint;

/** Serves the class that its argument names on a free port, and prints the URL. */
public class Publish {
    public static void main(String[] args) throws Exception {
        // Debian's build lacks the classes for monitoring, and prints a stack trace when it misses them.
        System.setProperty("com.sun.xml.ws.monitoring.endpoint", "false");
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        Endpoint.create(Class.forName(args[0]).getConstructor().newInstance()).publish(server.createContext("/service"));
        server.start();
        System.out.println("http://127.0.0.1:" + server.getAddress().getPort() + "/service");
    }
}
