<?php
// A branch of the bank at which every account holds BALANCE, so that a reply shows which server gave it.

class Branch
{
    public function balance($request)
    {
        return ['balance' => getenv('BALANCE')];
    }

    public function withdraw($request)
    {
        $balance = getenv('BALANCE');
        if ($request->amount > $balance) {
            $detail = ['balance' => $balance, 'requested' => $request->amount];
            throw new SoapFault('Client', 'insufficient funds', null, $detail, 'InsufficientFunds');
        }
        return ['balance' => $balance - $request->amount];
    }
}

$server = new SoapServer(getenv('WSDL'), ['cache_wsdl' => WSDL_CACHE_NONE]);
$server->setClass(Branch::class);
$server->handle();
