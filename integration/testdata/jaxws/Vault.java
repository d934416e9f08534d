package server;

import javax.jws.WebParam;
import javax.jws.WebResult;
import javax.jws.WebService;
import javax.xml.ws.soap.MTOM;

/** Answers with the bytes in reverse, so that a reply cannot be mistaken for its request. */
@MTOM
@WebService(targetNamespace = "urn:example:vault")
public class Vault {
    @WebResult(name = "reversed")
    public byte[] reverse(@WebParam(name = "data") byte[] data) {
        byte[] reversed = new byte[data.length];
        for (int i = 0; i < data.length; i++) {
            reversed[i] = data[data.length - 1 - i];
        }
        return reversed;
    }
}
