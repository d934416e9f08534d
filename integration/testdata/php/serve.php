<?php
// serve answers the request with the class, or for ?wsdl with the WSDL, which then names this server.
function serve(string $wsdl, string $class)
{
    if ($_SERVER['REQUEST_METHOD'] == 'GET') {
        header('Content-Type: text/xml');
        echo preg_replace('/location="[^"]*"/', "location=\"http://{$_SERVER['HTTP_HOST']}/\"", file_get_contents($wsdl));
        return;
    }
    $server = new SoapServer($wsdl, ['cache_wsdl' => WSDL_CACHE_NONE]);
    $server->setClass($class);
    $server->handle();
}
