"""Prints, for each WSDL's URL, the operations that zeep sees, or its error. Only loopback is reachable."""
import json
import sys

import zeep


class Loopback(zeep.Transport):
    def load(self, url):
        if not url.startswith("http://127.0.0.1:"):
            raise RuntimeError("the WSDL needs " + url)
        return super().load(url)


def operations(url):
    try:
        bound = zeep.Client(url, transport=Loopback()).service._binding.all()
        for operation in bound.values():
            str(operation)  # resolves every type of its signature
        return sorted(bound)
    except Exception as error:
        return [repr(error)]


json.dump({url: operations(url) for url in sys.argv[1:]}, sys.stdout)
