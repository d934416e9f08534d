// A branch at which every account holds 111. The account "crash" makes it fail. It prints its URL.

const fs = require('fs');
const http = require('http');
const soap = require('soap');

const balance = 111;

function withdraw({account, amount}) {
  if (account === 'crash') {
    throw new Error('crashed');
  }
  if (amount > balance) {
    const funds = {attributes: {xmlns: 'urn:example:bank:branch'}, balance, requested: amount};
    throw {Fault: {faultcode: 'soap:Client', faultstring: 'insufficient funds', detail: {InsufficientFunds: funds}}};
  }
  return {balance: balance - amount};
}

const server = http.createServer().listen(0, '127.0.0.1', () => {
  const url = `http://127.0.0.1:${server.address().port}/branch`;
  const wsdl = fs.readFileSync(process.argv[2], 'utf8').replace(/location="[^"]*"/, `location="${url}"`);
  const name = (tag) => wsdl.match(`<${tag} name="([^"]*)"`)[1];
  soap.listen(server, '/branch', {[name('service')]: {[name('port')]: {withdraw}}}, wsdl, () => console.log(url));
});
