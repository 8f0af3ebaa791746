"""NestJS."""

from sleuth.index.linking import shapes as s

_CONTROLLER = "@nestjs/common.Controller"

RULES = (
    s.Route(
        "nest.route",
        "@nestjs/common.{Get,Post,Put,Patch,Delete,Head,Options,All}",
        under=_CONTROLLER,
    ),
    s.NoGuard("nest.route", "@nestjs/common.{Controller,HttpCode}"),
    s.NoGuard("nest.swagger", "@nestjs/swagger.{ApiTags,ApiOperation,ApiResponse,ApiBearerAuth}"),
    s.Registers("nest.cron", "@nestjs/schedule.{Cron,Interval}", "schedule"),
    s.Registers("nest.event", "@nestjs/event-emitter.OnEvent", "signal", s.FIRST),
    s.Sends("nest.event", "@nestjs/event-emitter.EventEmitter2.{emit,emitAsync}"),
    s.Gives("nest.get", "@nestjs/*.{TestingModule,ModuleRef,INestApplication,compile}.get"),
)
