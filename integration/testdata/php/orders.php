<?php
// An rpc/encoded service. The largest line is in its reply twice, so PHP writes a reference to it.

require __DIR__ . '/serve.php';

class Orders
{
    public function order(array $lines)
    {
        $order = ['total' => 0, 'lines' => $lines, 'largest' => null];
        foreach ($lines as $line) {
            if ($line->count < 1) {
                throw new SoapFault('Client', "no $line->name");
            }
            $order['total'] += $line->count;
            if ($line->count > ($order['largest']->count ?? 0)) {
                $order['largest'] = $line;
            }
        }
        return $order;
    }
}

serve(__DIR__ . '/orders.wsdl', Orders::class);
