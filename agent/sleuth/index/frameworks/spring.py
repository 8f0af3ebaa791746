"""Spring and Lombok, in Java and Kotlin. What a wildcard imports has only its last name."""

from sleuth.index.frameworks import grpc
from sleuth.index.linking import shapes as s

_PATH = s.Arg(0, "value path")
_MAPPINGS = "*.{GetMapping,PostMapping,PutMapping,PatchMapping,DeleteMapping,RequestMapping}"
_REPOSITORY = "*.{JpaRepository,CrudRepository,ListCrudRepository,MongoRepository}"
_MOCK_REQUESTS = "org.springframework.test.*.MockMvcRequestBuilders"

RULES = (
    grpc.JAVA,
    s.Main("jvm.main", "", "main"),
    s.Route(
        "spring.route", _MAPPINGS, _PATH, methods=s.Arg(keywords="method"), under="*.RequestMapping"
    ),
    s.NoGuard("spring.route", "*.{Controller,RestController,ResponseBody,ResponseStatus,Override}"),
    s.Request("spring.mock_mvc", f"{_MOCK_REQUESTS}.{{get,post,put,patch,delete}}"),
    s.Registers("spring.scheduled", "*.Scheduled", "schedule"),
    s.Registers(
        "spring.event", "*.{EventListener,TransactionalEventListener}", "signal", "parameter"
    ),
    s.Sends("spring.event", "*.{ApplicationEventPublisher,ApplicationContext}.publishEvent"),
    s.Gives("spring.bean", "*.*{Context,BeanFactory}.getBean", s.LAST),
    s.Gives("jpa.find", "*.EntityManager.{find,getReference}"),
    s.Gives(
        "spring.data", f"{_REPOSITORY}.{{save,saveAndFlush,getById,getReferenceById}}", "entity"
    ),
    s.Gives("spring.data", f"{_REPOSITORY}.findById.{{get,orElse,orElseThrow}}", "entity"),
    s.Gives("spring.data", f"{_REPOSITORY}.{{findAll,findAllById}}", "entity", "instances"),
    s.Accessors("lombok.getter", "{lombok.,}{Getter,Data,Value}", ("get", "is")),
    s.Accessors("lombok.setter", "{lombok.,}{Setter,Data}", ("set",)),
)
