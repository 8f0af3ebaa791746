"""gRPC, as each language's generator names its classes."""

from sleuth.index.linking import shapes as s

PYTHON = s.Service(
    "grpc.stub", "", r"\w*_pb2_grpc\.(\w+)Stub", r"\w*_pb2_grpc\.(\w+)Servicer", r"_pb2_grpc\.py$"
)
GO = s.Service(
    "grpc.stub", "", r"(?:New)?([A-Z]\w*)Client", r"Unimplemented(\w+)Server", r"\.pb\.go$"
)
JAVA = s.Service(
    "grpc.stub",
    "",
    r"(\w+)Grpc\.\w+Stub",
    r"(\w+)Grpc\.\w+ImplBase",
    r"Grpc\.java$",
    "*.StreamObserver",
)
CSHARP = s.Service(
    "grpc.stub", "", r"(\w+)\.\1Client", r"(\w+)\.\1Base", parameter="*.ServerCallContext"
)
