import deploy.*;
import javax.xml.namespace.QName;
import javax.xml.ws.BindingProvider;
import javax.xml.ws.soap.SOAPFaultException;

/** Uses the classes that wsimport made of Apache ODE's deployment WSDL, at the URL in its argument. */
public class DeployClient {
    public static void main(String[] args) {
        DeploymentPortType port = new DeploymentService().getDeploymentPort();
        ((BindingProvider) port).getRequestContext().put(BindingProvider.ENDPOINT_ADDRESS_PROPERTY, args[0]);
        for (QName id : port.listProcesses("orders").getId()) {
            System.out.println(id);
        }
        try {
            port.listProcesses("retired");
        } catch (SOAPFaultException e) {
            System.out.println(e.getFault().getFaultString());
        }
    }
}
