# Prints the routes that Rails's router makes of an application's config/routes.rb, each with its
# controller and action. The application is not started: its constants stand in as constraints.
#
#     cd CHECKOUT && ruby list_routes.rb
require "logger"
require "action_controller"
require "pathname"

class StandIn < Module
  def const_missing(_) = self
  def method_missing(*, **) = self
  def respond_to_missing?(name, _) = %i[call matches?].include?(name)
  def each = self
  def to_str = "none"
  def call(*) = nil
end

ROUTES = ActionDispatch::Routing::RouteSet.new
ROUTES.draw_paths << Pathname.new("config/routes")
Object.define_singleton_method(:const_missing) { |_| StandIn.new }
Object.send(:remove_const, :Rails) if Object.const_defined?(:Rails)
Rails = StandIn.new
Rails.define_singleton_method(:routes) { ROUTES }

# What a gem adds to the router, such as `devise_for`, is left out.
ActionDispatch::Routing::Mapper.define_method(:method_missing) { |*| nil }

load "config/routes.rb"
ROUTES.routes.each do |route|
  path = route.path.spec.to_s.delete_suffix("(.:format)")
  target = route.defaults.values_at(:controller, :action).compact.join("#")
  puts "#{route.verb.empty? ? "ANY" : route.verb.tr("|", ",")} #{path} #{target}"
end
