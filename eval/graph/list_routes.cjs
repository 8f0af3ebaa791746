// Prints the routes that an Express 4 application really has: node list_routes.cjs src/app.js
function list(stack, prefix) {
  for (const layer of stack) {
    if (layer.route) {
      for (const method of Object.keys(layer.route.methods)) {
        console.log(method.toUpperCase().replace("_ALL", "ANY"), prefix + layer.route.path);
      }
    } else if (layer.handle.stack) {
      const mount = layer.regexp.source.replace("\\/?(?=\\/|$)", "").replace(/[\\^]/g, "");
      list(layer.handle.stack, prefix + mount);
    }
  }
}

list(require(require("path").resolve(process.argv[2]))._router.stack, "");
process.exit();
