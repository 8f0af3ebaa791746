"""Annotated projects in the smaller languages and in templates, with the kinds of edge shown."""

CALLS = ("calls",)
USES = ("calls", "references")

SWIFT = {
    "Sources/Shop/Cart.swift": """
    protocol Priced { func price() -> Int }
    /// An item.
    struct Item: Priced {
        init(name: String, count: Int = 1) {}
        func price() -> Int { 1 }
    }
    class Cart {
        var items: [Item] = []
        var first: Item? { items[0] }
        func add(item: Item) {}
        func add(name: String) {}
        func drop(_ item: Item) {}
        func drop(_ name: String) {}
        func walk(_ body: () -> Void) {}
    }
    """,
    "Sources/Shop/Till.swift": """
    import Foundation
    extension URL { func signed() {} }
    extension Cart {
        func total(url: URL, other: Priced) -> Int {
            let item = Item(name: "a")          → Item Item.init
            add(item: item)                     → Cart.add
            self.add(name: "b")                 → Cart.add#2
            drop(item)                          → drop?
            add(contentsOf: [])                 → add?
            walk { print(1) }                   → Cart.walk
            for one in items { one.price() }    → Item.price
            guard let found = first else { return 0 }
            items.map { $0.price() }            → Item.price
            url.signed()                        → signed?
            url.path()
            other.price()                       → Priced.price
            return 1 + found.price()            → Item.price
        }
    }
    """,
}
SCALA = {
    "shop/Cart.scala": """
    package org.shop
    case class Item(name: String) { def price(): Int = 1 }
    class Cart(val items: List[Item]) {
      def add(item: Item): Cart = this
      def +(item: Item): Cart = this
      def drop(item: Item) = 1
      def drop(name: String) = 2
    }
    object Cart { def apply(): Cart = new Cart(Nil) }   → Cart
    object Tax { def vat(n: Int)(rate: Int) = n }
    extension (item: Item) def label(): String = ""
    """,
    "till/Till.scala": """
    package org.till
    import org.shop.{Cart => Basket, _}
    import Tax.vat
    object Till {
      def run(): Unit = {
        val cart = Basket()                 → Cart Cart#2.apply
        val item = Item("a")                → Item
        cart add item                       → Cart.add
        (cart + item).drop(item)            → Cart.+ drop?
        for (i <- cart.items) i.price()     → Item.price
        item match { case x: Item => x.label() }  → Item.label
        println(vat(1)(2))                  → Tax.vat
      }
    }
    """,
}
DART = {
    "pubspec.yaml": "name: shop",
    "lib/shop.dart": "export 'src/cart.dart' show Cart, Item;",
    "lib/src/cart.dart": """
    import 'tax.dart';
    part 'item.dart';
    class Cart {
      final List<Item> items = [];
      Cart();
      factory Cart.empty() => Cart();       → Cart Cart.new
      Future<Item> first() async => items[0];
      void add(Item item) {}
    }
    """,
    "lib/src/item.dart": """
    part of 'cart.dart';
    class Item { int price() => vat(1); }   → vat
    """,
    "lib/src/tax.dart": "int vat(int n) => n;",
    "bin/main.dart": """
    import 'package:shop/shop.dart';
    import 'package:shop/src/tax.dart' as tax;
    import 'package:http/http.dart' as http;
    extension on Item { void show() {} }
    void main(dynamic any) async {
      final cart = Cart.empty()             → Cart.empty
        ..add(const Item());                → Cart.add Item
      (await cart.first()).price();         → Cart.first Item.price
      for (final i in cart.items) i.show(); → Item.show
      print(tax.vat(1));                    → vat
      http.get('a');
      cart.lost();                          → lost?
    }
    """,
}
LUA = {
    "lua/shop/cart/init.lua": """
    local Cart = {}
    Cart.__index = Cart
    function Cart.new() return setmetatable({}, Cart) end
    --- Adds an item.
    function Cart:add(item) self:check() end    → Cart.check
    function Cart:check() end
    function log(text) print(text) end
    return Cart
    """,
    "lua/shop/till.lua": """
    local Cart = require("shop.cart")
    local format = string.format
    local M = { reset = function() end }
    local function total(n) return total(n - 1) end → total
    M.run = function(other)
      local cart = Cart.new()               → Cart.new
      cart:add(total(1))                    → Cart.add total
      log(format("a"))                      → log
      M.reset()                             → reset
      other:add()                           → add?
    end
    return M
    """,
}
SHELL = {
    "scripts/lib/db.sh": """
    DB=shop
    wait_for_db() { psql "$DB"; }           → DB
    """,
    "scripts/other.sh": "notify() { :; }",
    "scripts/release": """
    #!/usr/bin/env bash
    source "$(dirname "$0")/lib/db.sh"
    trap tidy EXIT                          → tidy
    function tidy { local DB=1; echo "$DB"; }
    release() {
      x=$(wait_for_db) && ls | tidy         → wait_for_db tidy
      notify "$DB"                          → notify? DB
    }
    release                                 → release
    """,
}
SQL = {
    "schema.sql": """
    -- The customers.
    CREATE TABLE IF NOT EXISTS public."Customers" (id int PRIMARY KEY, note text DEFAULT 'it''s;');
    create table orders (
      id int, customer int REFERENCES customers (id),   → Customers
      CONSTRAINT one UNIQUE (id)
    );
    CREATE OR REPLACE FUNCTION spent(c int) RETURNS int AS $$
    BEGIN
      IF c > 0 THEN RETURN (SELECT sum(id) FROM orders); END IF;  → orders
    END;
    $$ LANGUAGE plpgsql;
    CREATE INDEX by_customer ON orders (customer);      → orders
    """,
    "server.sql": """
    CREATE PROCEDURE [dbo].[Tidy] AS
    BEGIN
      DELETE FROM [orders]; -- from customers           → orders
      SELECT CASE WHEN 1 = 1 THEN spent(1) END;         → spent
    END
    GO
    EXEC dbo.tidy                                       → Tidy
    """,
}
PROTOBUF = {
    "proto/base/money.proto": "package shop.base;\nmessage Money { int64 cents = 1; }",
    "proto/cart.proto": """
    syntax = "proto3";
    package shop.cart;
    import "base/money.proto";
    message Cart {
      message Line { base.Money price = 1 [deprecated = true]; }    → Money
      map<string, Line> lines = 1;                                  → Cart.Line
      oneof owner { string user = 2; State state = 3; }             → State
    }
    enum State { OPEN = 0; }
    service Carts {
      // Gets one.
      rpc Get(Cart.Line) returns (stream .shop.cart.Cart) { option a = "}"; } → Cart Cart.Line
    }
    """,
}
GRAPHQL = {
    "schema.graphql": '''
    interface Node { id: ID! }
    """A cart."""
    type Cart implements Node {             → Node
      id: ID!
      type: String @deprecated(reason: "no")
      lines(first: Int = 3): [Line!]!       → Line
    }
    type Line { price: Int }
    union Found = Cart | Line               → Cart Line
    extend type Query { cart(id: ID): Cart }    → Cart
    ''',
    "app/cart.gql": """
    query Show($id: ID) {
      mine: cart(id: $id) {                 → Query.cart
        lines { ...Price }                  → Cart.lines Price
        lost                                → lost?
      }
    }
    fragment Price on Line { price }        → Line Line.price
    """,
}
TERRAFORM = {
    "main.tf": """
    variable "region" { default = "north" }
    locals {
      name = "logs-${lower(var.region)}"    → var.region
      tags = { a = "var.region" }
    }
    resource "aws_s3_bucket" "logs" { bucket = local.name }     → local.name
    module "net" {
      source = "./modules/net"
      region = aws_s3_bucket.logs[0].region → aws_s3_bucket.logs var.region
    }
    output "id" { value = module.net.vpc }  → module.net output.vpc
    """,
    "modules/net/main.tf": """
    variable "region" {}
    data "aws_vpc" "main" {}
    output "vpc" {
      value = <<-EOT
        ${data.aws_vpc.main.id} ${local.name}   → data.aws_vpc.main
      EOT
    }
    """,
}
_UNITS = {
    "src/units.ts": """
    export function grams(n: number) {}
    export class Parcel { weigh() {} }
    """
}
VUE = _UNITS | {
    "src/Card.vue": """
    <template>
      <!-- {{ grams(0) }} -->
      <p v-for="(p, i) in parcels" :title="grams(i)">   → grams
        {{ p.weigh() }}                                 → Parcel.weigh
      </p>
      <old-list @pick="n > 1 && save()" />              → OldList.vue save
      <NuxtLink />                                      → NuxtLink?
    </template>
    <script setup lang="ts" generic="T extends A<B>">
    import { grams, Parcel } from './units'
    import OldList from './OldList'
    const parcels: Parcel[] = []
    function save() { grams(1) }                        → grams
    </script>
    <style>p { color: red }</style>
    """,
    "src/OldList.vue": """
    <template><b @click="open()" /></template>          → open
    <script>
    export default {
      mounted() { this.open() },                        → open
      methods: { open() {} },
    }
    </script>
    """,
}
SVELTE = _UNITS | {
    "src/Row.svelte": "<p>It's a row</p>",
    "src/List.svelte": """
    <script lang="ts">
      import { grams, Parcel } from './units';
      import Row from './Row.svelte';
      let parcels: Parcel[] = [];
      function tip(node) {}
    </script>
    {#each parcels as p, i (i)}
      <Row title="a {grams(1)}" on:click={() => {       → Row.svelte grams
        p.weigh('}');                                   → Parcel.weigh
      }} />
    {:else}
      <b use:tip>{@html grams(2)}</b>                   → tip grams
    {/each}
    <style>b { color: red }</style>
    """,
}
ASTRO = _UNITS | {
    "src/Row.astro": "<p>A row</p>",
    "src/page.astro": """
    ---
    import { grams } from './units';
    import Row from './Row.astro';
    const one = grams(1);                               → grams
    ---
    <Row />                                             → Row.astro
    {one && (
      <p><br>{grams(2)}<Row /></p>                      → grams Row.astro
    )}
    """,
}
ANGULAR = _UNITS | {
    "src/list.ts": """
    import { Component, Pipe } from '@angular/core';
    import { Parcel } from './units';
    @Pipe({ name: 'kilos' }) export class Kilos { transform(n) {} }
    @Component({ selector: 'app-row', template: `
      <b (click)="open()"></b>`})                       → Row.open
    export class Row { open() {} }
    @Component({ templateUrl: './view.html' })
    export class List { parcels: Parcel[]; unit() {} save(e) {} }
    """,
    "src/view.html": """
    <app-row *ngFor="let p of parcels; let i = index"   → Row
      (click)="save($event); p.weigh()">                → List.save Parcel.weigh
      {{ i ? 1 : 2 | kilos: unit() | date }}            → Kilos.transform List.unit
    </app-row>
    @for (q of parcels; track q) {
      <b [c]="{ save: q.weigh() }">{n, plural, other {{{unit()}} kg}}</b> → Parcel.weigh List.unit
    }
    """,
}
RAZOR = {
    "Shop/Quote.cs": """
    namespace Shop.Rates;
    public class Quote { public int Net() => 1; public static int Round(int n) => n; }
    """,
    "Shop/_Imports.razor": "@using Shop.Rates",
    "Shop/Shared/Badge.razor": "<b>me@example.org, it's @@home</b>",
    "Shop/Pages/Offer.razor.cs": "namespace Shop.Pages;\npartial class Offer { void Save() {} }",
    "Shop/Pages/Offer.razor": """
    @page "/offer"
    @inject Quote Today
    @* @Today.Net() *@
    <p title="@Today.Net()">@(Twice(1) + 1).</p>        → Quote.Net Offer.Twice
    @foreach (Quote q in quotes)
    {
        <li>It's {<Badge /></li><i>@q.Net()</i>         → Badge Quote.Net
        if (true) { Twice(2); }                         → Offer.Twice
    }
    <button @onclick="() => Save()">Save</button>       → Offer.Save
    @code {
        int Twice(int n) => Quote.Round(n);             → Quote.Round
    }
    """,
    "Shop/Views/Show.cshtml": """
    @model Quote
    @{ var again = Model; }
    <p>@again.Net()</p>                                 → Quote.Net
    """,
}
ERB = {
    "app/helpers/money_helper.rb": "module MoneyHelper\n  def money(n) = n\nend",
    "app/models/cart.rb": "class Cart\n  def total = 1\nend",
    "app/controllers/carts_controller.rb": """
    class CartsController
      def show = @cart = Cart.new                       → Cart
    end
    """,
    "app/views/carts/_line.html.erb": "<%= line %>",
    "app/views/carts/show.html.erb": """
    <%# money(0) %><%% money(0) %>
    <% if @cart.total > 0 -%>                           → Cart.total
      <p>It's <%= money 1 %></p><% # a note %>          → MoneyHelper.money
    <% end %>
    <%= render "line" %>                                → render?
    """,
}
JINJA = {
    "shop/templatetags/prices.py": """
    import register
    @register.filter(name="money")
    def as_money(n): ...
    @register.inclusion_tag("badge.html")
    def badge(): ...
    """,
    "shop/web.py": "import app\n@app.template_filter('kilos')\ndef in_kilos(n): ...",
    "shop/templates/forms.html": "{% macro field(f) %}<input>{% endmacro %}",
    "shop/templates/plain.html": "{{ n|money }}         → money?",
    "shop/templates/cart.html": """
    {% extends "plain.html" %}{% load prices %}
    {% from "forms.html" import field as input %}
    {% block body %}
      {# {{ a|money }} #}{% comment %}{% badge %}{% endcomment %}
      {{ cart.total|money|default:"a|kilos" }}          → total? as_money
      {% badge %}{{ input(1 | kilos) }}                 → badge field in_kilos
      {% if cart.is_open() %}{% endif %}                → is_open?
    {% endblock %}
    """,
}

SAMPLES = {
    "swift": (SWIFT, CALLS),
    "scala": (SCALA, CALLS),
    "dart": (DART, CALLS),
    "lua": (LUA, CALLS),
    "shell": (SHELL, USES),
    "sql": (SQL, USES),
    "protobuf": (PROTOBUF, USES),
    "graphql": (GRAPHQL, USES),
    "terraform": (TERRAFORM, USES),
    "vue": (VUE, CALLS),
    "svelte": (SVELTE, CALLS),
    "astro": (ASTRO, CALLS),
    "angular": (ANGULAR, CALLS),
    "razor": (RAZOR, CALLS),
    "erb": (ERB, CALLS),
    "jinja": (JINJA, USES),
}
