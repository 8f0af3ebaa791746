<?php
// Prints the routes that Laravel's router makes of an application's route files, each with its
// action. The application is not started, so each file's prefix is given with it.
//
//     cd CHECKOUT && php list_routes.php AUTOLOADER routes/web.php= routes/api.php=api

use Illuminate\Container\Container;
use Illuminate\Events\Dispatcher;
use Illuminate\Routing\Router;
use Illuminate\Support\Facades\Route;

error_reporting(E_ERROR);
function config() { return true; }
require $argv[1];
spl_autoload_register(function (string $class): void {
    // Each of the application's classes stands in as one that says yes to everything.
    if (preg_match('/^((?!Illuminate|Symfony).*)\\\\(\w+)$/', $class, $parts)) {
        eval("namespace $parts[1]; class $parts[2] { const REGEX = '.*'; function __invoke() {}
            static function __callStatic(\$name, \$arguments) { return true; } }");
    }
});
class_alias(Route::class, 'Route');
Route::swap($router = new Router(new Dispatcher(), new Container()));
foreach (array_slice($argv, 2) as $argument) {
    [$file, $prefix] = explode('=', $argument);
    $router->prefix($prefix)->group($file);
}
foreach ($router->getRoutes() as $route) {
    $methods = count($route->methods()) > 6 ? 'ANY' : implode(',', $route->methods());
    echo $methods, ' /', ltrim($route->uri(), '/'), ' ', $route->getActionName(), "\n";
}
