<?php
// A branch of the bank at which every account holds BALANCE, so that a reply shows which server gave it.
// The account "crash" makes it fail.

require __DIR__ . '/serve.php';

class Branch
{
    public function balance($request)
    {
        return ['balance' => getenv('BALANCE')];
    }

    public function withdraw($request)
    {
        if ($request->account == 'crash') {
            throw new Exception('crashed');
        }
        $balance = getenv('BALANCE');
        if ($request->amount > $balance) {
            $detail = ['balance' => $balance, 'requested' => $request->amount];
            throw new SoapFault('Client', 'insufficient funds', null, $detail, 'InsufficientFunds');
        }
        return ['balance' => $balance - $request->amount];
    }
}

serve(getenv('WSDL'), Branch::class);
