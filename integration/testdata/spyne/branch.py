"""A branch at which every account holds 111. The account "crash" makes it fail. It prints its URL."""

from wsgiref.simple_server import make_server

from spyne import Application, Decimal, Fault, ServiceBase, Unicode, rpc
from spyne.protocol.soap import Soap11
from spyne.server.wsgi import WsgiApplication

BALANCE = 111


class Branch(ServiceBase):
    @rpc(Unicode, Decimal, _returns=Decimal, _out_variable_name="balance")
    def withdraw(ctx, account, amount):
        if account == "crash":
            raise RuntimeError("crashed")
        if amount > BALANCE:
            funds = {"balance": str(BALANCE), "requested": str(amount)}
            raise Fault("Client.Funds", "insufficient funds", detail={"InsufficientFunds": funds})
        return BALANCE - amount


application = Application([Branch], "urn:example:bank:branch", in_protocol=Soap11(validator="lxml"), out_protocol=Soap11())
server = make_server("127.0.0.1", 0, WsgiApplication(application))
print(f"http://127.0.0.1:{server.server_port}/", flush=True)
server.serve_forever()
