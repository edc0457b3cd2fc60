/* A driver with just enough of Mesa's names and layout to be traced. Its shader applies one opcode. */
#include <stdio.h>
#include <stdlib.h>

struct node { struct node *next, *previous; };

struct shader {
    struct node head, tail;
    struct { struct node links; const char *name; struct shader *shader; } function;
    const char *opcode;
};

struct shader *nir_shader_create(void)
{
    struct shader *s = calloc(1, sizeof *s);
    s->head.next = s->tail.previous = &s->function.links;
    s->function.links = (struct node){&s->tail, &s->head};
    s->function.shader = s;
    s->opcode = "mov";
    return s;
}

struct shader *nir_shader_clone(void *owner, struct shader *original)
{
    struct shader *s = nir_shader_create();
    s->opcode = original->opcode;
    return s;
}

void nir_print_shader(struct shader *s, FILE *file)
{
    fprintf(file,
            "shader: MESA_SHADER_FRAGMENT\n"
            "decl_var shader_in INTERP_MODE_SMOOTH none float x (VARYING_SLOT_VAR0.x, 0, 0)\n"
            "decl_var shader_out INTERP_MODE_NONE none float y (FRAG_RESULT_DATA0.x, 0, 0)\n"
            "decl_function main (0 params)\n\n"
            "impl main {\n"
            "    block b0:  // preds:\n"
            "    32 %%0 = deref_var &x (shader_in float)\n"
            "    32 %%1 = @load_deref (%%0) (access=none)\n"
            "    32 %%2 = %s %%1\n"
            "    32 %%3 = deref_var &y (shader_out float)\n"
            "            @store_deref (%%3, %%2) (wrmask=x, access=none)\n"
            "    block b1:\n"
            "}\n\n",
            s->opcode);
}

void nir_opt_idle(struct shader *s) {}
void nir_opt_negate(struct shader *s) { s->opcode = "fneg"; }
void nir_lower_fatally(struct shader *s) { abort(); }

/* It is named like a pass, and takes no shader. */
int nir_opt_helper(const char *text) { return text[0]; }

/* Nor does this one, though a function's body owns its first block as a shader owns a function. */
struct body { struct node links; long type; void *parent; struct shader blocks; char rest[1024]; };
void nir_opt_body_impl(struct body *body) {}

void *compile(void *crashes)
{
    struct shader *s = nir_shader_create();
    nir_opt_idle(s);
    struct shader *variant = nir_shader_clone(NULL, s);
    nir_opt_negate(s);
    printf("the helper says %c\n", nir_opt_helper("y"));
    struct body body = {.type = 3};
    body.blocks.head.next = body.blocks.tail.previous = &body.blocks.function.links;
    body.blocks.function.links = (struct node){&body.blocks.tail, &body.blocks.head};
    body.blocks.function.shader = (void *)&body;
    nir_opt_body_impl(&body);
    nir_opt_idle(variant);
    if (crashes)
        nir_lower_fatally(variant);
    return NULL;
}
