"""The routes that walkers read themselves: those of Rails, Laravel and axum."""
# ruff: noqa: E501 (the sources that are parsed stand on one line each)

import random

import pytest

from tests.index.linking.project import Project
from tests.index.linking.test_frameworks import entries, guards, ruled

RAILS = {
    "config/routes.rb": """
        Rails.application.routes.draw do
          root "loans#index"
          concern(:noted) { resources :notes, only: :index }
          resources :loans, only: %i[show update], concerns: :noted, shallow: true do
            post :renew, on: :member
            collection { get "due" }
            resources :fees, only: [:create, :destroy]
          end
          scope "v1", module: :api do
            resource :profile, except: %i[new edit create update destroy]
          end
          %w[about terms].each { |page| get "/#{page}(/:part)" => "loans##{page}" }
          match "ping", to: redirect("/"), via: :all
          authenticate :admin do
            draw :admin
          end
        end
    """,
    "config/routes/admin.rb": 'namespace(:admin) { get "users/list" }',
    "app/controllers/loans_controller.rb": """
        class ApplicationController < ActionController::Base
          before_action :require_login
        end
        class LoansController < ApplicationController
          skip_before_action :require_login, only: :index
          before_action :load, except: [:index, :due]
          def index; end
          def renew; end
          def about; end
        end
        class Api::ProfilesController; def show; end; end
        module Admin; class UsersController; def list; end; end; end
    """,
    "spec/loans_spec.rb": 'describe("loans") { it("renews") { post "/loans/#{id}/renew"; get "/about" } }',
}
LARAVEL = {
    "bootstrap/app.php": "<?php return Application::configure()->withRouting(api: __DIR__.'/../routes/api.php')->create();",
    "routes/api.php": r"""
        <?php
        use App\Http\Controllers\{Loans, Ping};
        use Illuminate\Support\Facades\Route;
        Route::get('ping', Ping::class);
        Route::group(['prefix' => 'v1', 'middleware' => ['auth', 'slow']], function () {
            Route::apiResource('members.loans', Loans::class)->only(['index', 'update'])->withoutMiddleware('slow');
            Route::controller(Loans::class)->group(fn () => Route::post('renew/{id?}', 'renew'));
        });
        Route::match(['get', 'post'], 'old', 'Loans@index')->can('view');
        foreach (['a' => Ping::class] as $path => $controller) { Route::put("at/$path", $controller); }
        Route::delete('inline', function () {});
    """,
    "app/Http/Controllers/Loans.php": r"""
        <?php namespace App\Http\Controllers;
        class Loans extends \Illuminate\Routing\Controller { function index() {} function renew() {} }
        class Ping { function __invoke() {} }
    """,
    "app/Trips.php": r"<?php namespace App; use App\Models\Route; Route::get('name');",
    "tests/LoansTest.php": r"""
        <?php class LoansTest extends \Illuminate\Foundation\Testing\TestCase {
            function test_renew() { $this->actingAs($user)->postJson('/api/v1/renew'); }
        }
    """,
}
AXUM = {
    "Cargo.toml": '[package]\nname = "shop"\n[dependencies]\naxum = "0.8"',
    "src/main.rs": """
        use axum::{routing::get, Router};
        mod loans;
        async fn health() {}
        async fn debug() {}
        fn app(verbose: bool) -> Router {
            let mut inner = Router::new().nest("/loans", loans::router()).layer(from_fn(auth));
            if verbose { inner = inner.route("/debug", get(debug.layer(limit))); }
            Router::new().route("/health", get(health)).nest("/api", inner).with_state(1)
        }
        #[test]
        fn fake() { Router::new().route("/fake", get(health)); }
    """,
    "src/loans.rs": """
        use axum::routing;
        async fn list() {}
        async fn add() {}
        pub fn router() -> axum::Router { axum::Router::new().route("/", routing::get(list).post(add)) }
        fn other(map: Map) { map.get(list); }
    """,
}


def test_rails():
    project = Project(RAILS)
    assert entries(project) == {
        "GET /": "LoansController.index",
        "GET /loans/:loan_id/notes": None,
        "POST /loans/:id/renew": "LoansController.renew",
        "GET /loans/due": "LoansController",
        "POST /loans/:loan_id/fees": None,
        "DELETE /fees/:id": None,
        "GET /loans/:id": "LoansController",
        "PATCH,PUT /loans/:id": "LoansController",
        "GET /v1/profile": "ProfilesController.show",
        "GET /about(/:part)": "LoansController.about",
        "GET /terms(/:part)": "LoansController",
        "ANY /ping": None,
        "GET /admin/users/list": "Admin.UsersController.list",
    }
    found = guards(project)
    assert "GET /" not in found
    assert found["GET /loans/due"] == ("require_login",)
    assert found["POST /loans/:id/renew"] == ("require_login", "load")
    assert found["GET /admin/users/list"] == ("authenticate(:admin)",)
    requested = {target for _, target, rule in ruled(project) if rule == "rails.request"}
    assert requested == {"LoansController.renew", "LoansController.about"}


def test_laravel():
    project = Project(LARAVEL)
    assert entries(project) == {
        "GET /api/ping": "Ping.__invoke",
        "GET /api/v1/members/{member}/loans": "Loans.index",
        "PUT,PATCH /api/v1/members/{member}/loans/{loan}": "Loans",
        "POST /api/v1/renew/{id?}": "Loans.renew",
        "GET,POST /api/old": "Loans.index",
        "PUT /api/at/a": "Ping.__invoke",
        "DELETE /api/inline": "DELETE inline",
    }
    found = guards(project)
    assert found["GET /api/v1/members/{member}/loans"] == ("api", "auth")
    assert found["POST /api/v1/renew/{id?}"] == ("api", "auth", "slow")
    assert found["GET,POST /api/old"] == ("api", "can:view")
    assert ("LoansTest.test_renew", "Loans.renew", "laravel.request") in ruled(project)


def test_axum():
    project = Project(AXUM)
    assert entries(project) == {
        "GET /health": "health",
        "GET /api/debug": "debug",
        "GET /api/loans/": "list",
        "POST /api/loans/": "add",
    }
    assert guards(project) == dict.fromkeys(
        ("GET /api/loans/", "POST /api/loans/"), ("from_fn(auth)",)
    )


@pytest.mark.parametrize("files", [RAILS, LARAVEL, AXUM])
def test_after_any_damage_an_update_equals_a_cold_build(files):
    rng, texts, project = random.Random(0), dict(files), Project(files)
    for path in rng.choices(sorted(files), k=25):
        words = files[path].split(" ")
        for _ in range(rng.choice([0, 1, 3])):
            del words[rng.choice([n for n, word in enumerate(words) if word])]
            words.append("")
            if not any(words):
                break
        texts[path] = " ".join(words)
        project.update({path: texts[path]})
        assert project.links == Project(texts).links
        assert project.dangling() == []


def test_a_spec_may_still_have_its_own_post():
    spec = 'describe("a") do\n  let(:post) { 1 }\n  it("b") { post }\nend'
    assert Project({"spec/a_spec.rb": spec}).targets("spec/a_spec.rb::a.b") == {
        "spec/a_spec.rb::a.post"
    }
