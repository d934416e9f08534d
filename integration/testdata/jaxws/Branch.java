package server;

import java.math.BigDecimal;
import javax.jws.WebParam;
import javax.jws.WebResult;
import javax.jws.WebService;

/** A branch at which every account holds 111. The account "crash" makes it fail. */
@WebService(targetNamespace = "urn:example:bank:branch")
public class Branch {
    private static final BigDecimal BALANCE = new BigDecimal(111);

    public static class InsufficientFunds extends Exception {
        private final BigDecimal requested;

        InsufficientFunds(BigDecimal requested) {
            super("insufficient funds");
            this.requested = requested;
        }

        public BigDecimal getBalance() {
            return BALANCE;
        }

        public BigDecimal getRequested() {
            return requested;
        }
    }

    @WebResult(name = "balance")
    public BigDecimal withdraw(@WebParam(name = "account") String account, @WebParam(name = "amount") BigDecimal amount)
            throws InsufficientFunds {
        if (account.equals("crash")) {
            throw new IllegalStateException("crashed");
        }
        if (amount.compareTo(BALANCE) > 0) {
            throw new InsufficientFunds(amount);
        }
        return BALANCE.subtract(amount);
    }
}
