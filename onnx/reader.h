/* What the parts of the reader share. Like the wire's, these give nothing once it has failed. */
#ifndef ONNX_READER_H
#define ONNX_READER_H

#include "onnx/model.h"

struct onnx_reader {
    struct onnx_model *model;
    struct wire *w;
};

/* onnx_take(), whose failure becomes the wire's. */
void *reader_take(struct onnx_reader r, size_t count, size_t size);

/* A field that is a name; and the last with this number. "" if there is none. */
const char *reader_text(struct onnx_reader r, struct wire_field field);
const char *reader_text_of(struct onnx_reader r, struct span message, uint64_t number);

/* A field that is a message. Empty if there is none. */
struct span reader_part(struct onnx_reader r, struct span message, uint64_t number);

struct onnx_weight *reader_weight(struct onnx_reader r, struct span tensor);
struct onnx_declaration reader_declaration(struct onnx_reader r, struct span value_info);

/* Its type and its value, unless that is a graph. */
void reader_attribute(struct onnx_reader r, struct span message, struct onnx_attribute *attribute);

#endif
