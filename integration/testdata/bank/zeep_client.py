"""Uses the bank through zeep, knowing only the URL of C6's WSDL, and prints what it gets."""

import sys
from decimal import Decimal

import zeep

client = zeep.Client(sys.argv[1])
bank = client.service
print("binding", type(bank._binding).__name__)
print("balance", repr(bank.balance(card="1004", pin="0042")))
print("withdraw_O", repr(bank.withdraw_O(card="1001", pin="0042", amount=Decimal("0.10"))))
print("withdraw_RT", repr(bank.withdraw_RT(card="1002", pin="0042", amount=Decimal("20.25"), timeout=9000, num_of_retries=2)))
print("invoke", bank.invoke(operation=["getbank_RT", "getbranch_O", "deposit"], param=["1003", "0042", "9000", "2", "5.05"]))


def show_fault(label, call, *fields):
    """Reads a fault's detail by the schema that the WSDL publishes for it."""
    try:
        print(label, "succeeded:", call())
    except zeep.exceptions.Fault as fault:
        entry = fault.detail[0]
        detail = client.get_element(entry.tag).parse(entry, client.wsdl.types)
        print(label, fault.code.split(":")[-1], entry.tag, *(repr(detail[field]) for field in fields))
        return fault.message


print(show_fault("overdraft", lambda: bank.withdraw(card="1004", pin="0042", amount=500), "balance", "requested"))
show_fault("unhandled", lambda: bank.withdraw_O(card="1004", pin="0042", amount=1), "kind", "outcome", "attempts")
