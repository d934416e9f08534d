<?php
// Uses Apache ODE's deployment WSDL, the first argument, at the URL in the second.
$client = new SoapClient($argv[1], ['location' => $argv[2], 'cache_wsdl' => WSDL_CACHE_NONE]);
echo implode("\n", $client->listProcesses('orders')->id), "\n";
try {
    $client->listProcesses('retired');
} catch (SoapFault $e) {
    echo $e->getMessage(), "\n";
}
