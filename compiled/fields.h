/* Makes each `x.name` in mypyc's output remember where its class keeps that field.
 *
 * The interpreter has such a cache, and mypyc has none for a class that it did not compile. Most
 * of what the walkers and the linker read is of such classes: msgspec records and syntax nodes.
 */
#include "CPy.h"
#include <structmember.h>

#ifndef Py_GIL_DISABLED
typedef struct {
    PyObject *type;     /* the first that came by with such a field */
    PyObject *name;     /* `getattr` may be given another each time */
    PyGetSetDef *getter;
    Py_ssize_t offset;  /* if there is no getter */
} Field;

static __attribute__((noinline, unused)) PyObject *
find_field(Field *field, PyObject *object, PyObject *name) {
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyModule_Type) {
        PyObject *value = PyDict_GetItem(PyModule_GetDict(object), name);
        if (value) return Py_NewRef(value);
    } else if (!field->type && type->tp_getattro == PyObject_GenericGetAttr) {
        PyObject *found = _PyType_Lookup(type, name);
        if (found && Py_IS_TYPE(found, &PyMemberDescr_Type)) {
            PyMemberDef *member = ((PyMemberDescrObject *)found)->d_member;
            if (member->type == T_OBJECT_EX)
                *field = (Field){Py_NewRef(type), Py_NewRef(name), NULL, member->offset};
        } else if (found && Py_IS_TYPE(found, &PyGetSetDescr_Type)) {
            PyGetSetDef *getter = ((PyGetSetDescrObject *)found)->d_getset;
            if (getter->get) *field = (Field){Py_NewRef(type), Py_NewRef(name), getter, 0};
        }
    }
    return PyObject_GetAttr(object, name);
}

static inline PyObject *read_field(Field *field, PyObject *object, PyObject *name) {
    if ((PyObject *)Py_TYPE(object) == field->type && name == field->name) {
        if (field->getter) return field->getter->get(object, field->getter->closure);
        PyObject *value = *(PyObject **)((char *)object + field->offset);
        if (value) return Py_NewRef(value);
    }
    return find_field(field, object, name);
}

#undef CPyObject_GetAttr
#define CPyObject_GetAttr(object, name) ({ static Field field; read_field(&field, object, name); })
#endif
