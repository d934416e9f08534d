<?php
// Orders through the WSDL at a URL, and prints the replies as JSON.

$orders = new SoapClient($argv[1], ['cache_wsdl' => WSDL_CACHE_NONE]);
// PHP sends the second use of an object as a reference to the first.
$tea = (object) ['name' => 'tea', 'count' => 2, 'tags' => ['hot', '007']];
$lines = [$tea, (object) ['name' => 'bun', 'count' => 5, 'tags' => []], $tea];

echo json_encode($orders->order($lines)), "\n";
echo json_encode($orders->order_RT($lines, 9000, 1)), "\n";
try {
    $orders->order_RT([['name' => 'jam', 'count' => 0, 'tags' => []]], 9000, 1);
} catch (SoapFault $fault) {
    echo $fault->faultstring, "\n";
}
