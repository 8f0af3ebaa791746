"""Angular."""

from sleuth.index.frameworks.node import METHODS
from sleuth.index.linking import shapes as s

RULES = (
    s.Gives("angular.inject", "@angular/core{,/testing.TestBed}.inject"),
    s.Gives("angular.inject", "@angular/core.{Injector,EnvironmentInjector}.get"),
    s.Request("angular.http", f"@angular/common/http.HttpClient.{METHODS}", has_base=True),
)
