/*
 * SPDX-License-Identifier: MIT
 */

#include "nir_test.h"
//[ evaluate

#include <map>
#include <string>
#include <vector>

extern "C" {
#include "nir_constant_expressions.h"
}
//]
//[ vulkan
#include "vulkan/vulkan_core.h"
//]

namespace {

class @FIXTURE@ : public nir_test {
protected:
   @FIXTURE@()
      : nir_test("@FIXTURE@", @STAGE@)
   {
   }
//[ alu

   struct swizzled {
      nir_def *def;
      const char *swizzle = "";
   };

   /* Builds one ALU instruction, where nir_swizzle() would add movs. */
   nir_def *alu(nir_op op, unsigned num_components, unsigned bit_size, std::initializer_list<swizzled> srcs)
   {
      nir_alu_instr *instr = nir_alu_instr_create(b->shader, op);
      nir_alu_src *dst = instr->src;
      for (auto [def, swizzle] : srcs) {
         const char *letters = def->num_components > 4 ? "abcdefghijklmnop" : "xyzw";
         for (unsigned i = 0; swizzle[i]; i++)
            dst->swizzle[i] = strchr(letters, swizzle[i]) - letters;
         dst++->src = nir_src_for_ssa(def);
      }
      nir_def_init(&instr->instr, &instr->def, num_components, bit_size);
      nir_builder_instr_insert(b, &instr->instr);
      return &instr->def;
   }
//]
//[ imm

   nir_def *imm(unsigned bit_size, std::initializer_list<uint64_t> bits)
   {
      nir_const_value values[NIR_MAX_VEC_COMPONENTS], *next = values;
      for (uint64_t value : bits)
         *next++ = nir_const_value_for_raw_uint(value, bit_size);
      return nir_build_imm(b, bits.size(), bit_size, values);
   }
//]
//[ undef

   /* Builds an undef at the cursor, where nir_undef() would put it at the top. */
   nir_def *undef(unsigned num_components, unsigned bit_size)
   {
      nir_undef_instr *instr = nir_undef_instr_create(b->shader, num_components, bit_size);
      nir_builder_instr_insert(b, &instr->instr);
      return &instr->def;
   }
//]
//[ phi

   nir_def *phi(unsigned num_components, unsigned bit_size)
   {
      nir_phi_instr *instr = nir_phi_instr_create(b->shader);
      nir_def_init(&instr->instr, &instr->def, num_components, bit_size);
      nir_builder_instr_insert(b, &instr->instr);
      return &instr->def;
   }

   /* Gives a phi its value for each predecessor, by the block's printed number. */
   void add_phi_srcs(nir_def *phi, std::initializer_list<std::pair<unsigned, nir_def *>> srcs)
   {
      for (auto [index, def] : srcs) {
         nir_block *pred = nir_start_block(b->impl);
         for (unsigned i = 0; i < index; i++)
            pred = nir_block_cf_tree_next(pred);
         nir_phi_src *src = nir_phi_instr_add_src(nir_def_as_phi(phi), pred, def);
         list_addtail(&src->src.use_link, &def->uses);
      }
   }
//]
//[ tex

   nir_tex_instr *tex(nir_texop op, glsl_sampler_dim dim, nir_alu_type type, unsigned num_components,
                      std::initializer_list<std::pair<nir_tex_src_type, nir_def *>> srcs)
   {
      nir_tex_instr *instr = nir_tex_instr_create(b->shader, srcs.size());
      instr->op = op;
      instr->sampler_dim = dim;
      instr->dest_type = type;
      nir_tex_src *dst = instr->src;
      for (auto [src_type, def] : srcs) {
         *dst++ = nir_tex_src_for_ssa(src_type, def);
         if (src_type == nir_tex_src_coord)
            instr->coord_components = def->num_components;
      }
      nir_def_init(&instr->instr, &instr->def, num_components, nir_alu_type_get_type_size(type));
      nir_builder_instr_insert(b, &instr->instr);
      return instr;
   }
//]
//[ params

   void set_params(nir_function *function, std::initializer_list<nir_parameter> params)
   {
      function->num_params = params.size();
      function->params = ralloc_array(b->shader, nir_parameter, params.size());
      std::copy(params.begin(), params.end(), function->params);
   }
//]
//[ initialize

   /* Takes the bits of every component in order. Without any, the initializer is null. */
   void initialize(nir_variable *var, std::initializer_list<uint64_t> bits)
   {
      const uint64_t *next = bits.size() ? bits.begin() : NULL;
      var->constant_initializer = constant(var->type, next);
   }

   nir_constant *constant(const glsl_type *type, const uint64_t *&next)
   {
      nir_constant *c = rzalloc(b->shader, nir_constant);
      c->is_null_constant = !next;
      if (glsl_type_is_vector_or_scalar(type)) {
         for (unsigned i = 0; next && i < glsl_get_vector_elements(type); i++)
            c->values[i] = nir_const_value_for_raw_uint(*next++, glsl_get_bit_size(type));
         return c;
      }
      c->num_elements = glsl_get_length(type);
      c->elements = ralloc_array(c, nir_constant *, c->num_elements);
      for (unsigned i = 0; i < c->num_elements; i++) {
         c->elements[i] = constant(glsl_type_is_struct(type) ? glsl_get_struct_field(type, i)
                                                             : glsl_get_array_element(type), next);
      }
      return c;
   }
//]
//[ evaluate

   /* The shader's inputs and outputs, by name. What has not been set is zero. */
   std::map<std::string, nir_const_value> memory;
//[ geometry
   unsigned vertex = 0;
//]

   struct value {
      nir_const_value lanes[NIR_MAX_VEC_COMPONENTS];
      std::string path; /* What a deref or a handle points to. */
   };
   std::map<nir_def *, value> values;

   uint64_t number(nir_src src)
   {
      return nir_const_value_as_uint(values[src.ssa].lanes[0], src.ssa->bit_size);
   }

   static std::string indexed(std::string name, uint64_t index)
   {
      return name + "[" + std::to_string(index) + "]";
   }

   /* Runs one invocation. */
   void evaluate(nir_function_impl *impl, std::vector<value> params = {})
   {
      nir_block *previous = NULL, *block = nir_start_block(impl);
      for (unsigned steps = 0; block != impl->end_block; steps++) {
         ASSERT_LT(steps, 100000u) << "The shader does not end.";

         std::map<nir_def *, value> phis;
         nir_foreach_phi(phi, block)
            phis[&phi->def] = values[nir_phi_get_src_from_block(phi, previous)->src.ssa];
         for (auto &[def, incoming] : phis)
            values[def] = incoming;

         nir_foreach_instr(instr, block) {
            if (instr->type == nir_instr_type_load_const) {
               nir_load_const_instr *load = nir_instr_as_load_const(instr);
               std::copy_n(load->value, load->def.num_components, values[&load->def].lanes);
            } else if (instr->type == nir_instr_type_alu) {
               evaluate(nir_instr_as_alu(instr));
            } else if (instr->type == nir_instr_type_deref) {
               values[&nir_instr_as_deref(instr)->def].path = path(nir_instr_as_deref(instr));
            } else if (instr->type == nir_instr_type_intrinsic) {
               evaluate(nir_instr_as_intrinsic(instr), params);
//[ undefined
            } else if (instr->type == nir_instr_type_undef) {
               /* The bug needs an undefined value that is not zero. */
               nir_def *def = &nir_instr_as_undef(instr)->def;
               std::fill_n(values[def].lanes, def->num_components, nir_const_value_for_int(-1, def->bit_size));
//]
//[ tex
            } else if (instr->type == nir_instr_type_tex) {
               evaluate(nir_instr_as_tex(instr));
//]
//[ call
            } else if (instr->type == nir_instr_type_call) {
               nir_call_instr *call = nir_instr_as_call(instr);
               std::vector<value> args;
               for (unsigned i = 0; i < call->num_params; i++)
                  args.push_back(values[call->params[i].ssa]);
               evaluate(call->callee->impl, args);
//]
            }
         }

         nir_if *nif = nir_block_get_following_if(block);
         previous = block;
         block = block->successors[nif && !number(nif->condition)];
      }
   }

   void evaluate(nir_alu_instr *alu)
   {
      const nir_op_info &info = nir_op_infos[alu->op];
      unsigned bit_size = nir_alu_type_get_type_size(info.output_type) ? 32 : alu->def.bit_size;
      nir_const_value lanes[NIR_ALU_MAX_INPUTS][NIR_MAX_VEC_COMPONENTS], *srcs[NIR_ALU_MAX_INPUTS];
      for (unsigned i = 0; i < info.num_inputs; i++) {
         if (!nir_alu_type_get_type_size(info.input_types[i]))
            bit_size = alu->src[i].src.ssa->bit_size;
         for (unsigned c = 0; c < nir_ssa_alu_instr_src_components(alu, i); c++)
            lanes[i][c] = values[alu->src[i].src.ssa].lanes[alu->src[i].swizzle[c]];
         srcs[i] = lanes[i];
      }
      nir_eval_const_opcode(alu->op, values[&alu->def].lanes, alu->def.num_components, bit_size,
                            srcs, b->shader->info.float_controls_execution_mode);
   }

   std::string path(nir_deref_instr *deref)
   {
      if (deref->deref_type == nir_deref_type_var) {
         /* A pass can add temporaries that have no name, or that share one. */
         nir_variable *var = deref->var;
         bool is_temp = var->data.mode & (nir_var_function_temp | nir_var_shader_temp);
         return is_temp && !var->constant_initializer ? std::to_string((uintptr_t)var) : var->name;
      }
      std::string parent = values[deref->parent.ssa].path;
      if (deref->deref_type == nir_deref_type_struct)
         return parent + "." + glsl_get_struct_elem_name(nir_deref_instr_parent(deref)->type, deref->strct.index);
      return deref->deref_type == nir_deref_type_array ? indexed(parent, number(deref->arr.index)) : parent;
   }
//[ tex

   void evaluate(nir_tex_instr *tex)
   {
      nir_def *deref = nir_get_tex_src(tex, nir_tex_src_texture_deref);
      std::string name = deref ? values[deref].path : indexed("texture", tex->texture_index);
      fetch(name, &tex->def);
   }
//]
//[ fetch

   /* What is not computed here is a new input each time. */
   std::map<std::string, unsigned> fetches;

   void fetch(std::string name, nir_def *def)
   {
      std::string result = indexed(name, fetches[name]++);
      for (unsigned i = 0; i < def->num_components; i++)
         values[def].lanes[i] = memory[indexed(result, i)];
   }
//]
//[ copy

   void copy(std::string dst, std::string src, const glsl_type *type)
   {
      if (glsl_type_is_scalar(type))
         memory[dst] = memory[src];
      for (unsigned i = 0; !glsl_type_is_scalar(type) && i < glsl_get_length(type); i++)
         copy(indexed(dst, i), indexed(src, i), glsl_get_array_element(type));
   }
//]

   void evaluate(nir_intrinsic_instr *intr, const std::vector<value> &params)
   {
      const nir_intrinsic_op op = intr->intrinsic;
      if (nir_intrinsic_has_write_mask(intr)) {
         nir_def *data = intr->src[op == nir_intrinsic_store_deref].ssa;
         u_foreach_bit(i, nir_intrinsic_write_mask(intr))
            memory[location(intr, data, i)] = values[data].lanes[i];
//[ call
      } else if (op == nir_intrinsic_load_param) {
         values[&intr->def] = params[nir_intrinsic_param_idx(intr)];
//]
//[ register
      } else if (op == nir_intrinsic_decl_reg) {
         values[&intr->def].path = std::to_string((uintptr_t)intr);
//]
//[ descriptor
      } else if (op == nir_intrinsic_vulkan_resource_index) {
         std::string set = indexed("set", nir_intrinsic_desc_set(intr));
         std::string binding = indexed(set + ".binding", nir_intrinsic_binding(intr));
         values[&intr->def].path = indexed(binding, number(intr->src[0]));
      } else if (op == nir_intrinsic_load_vulkan_descriptor) {
         values[&intr->def] = values[intr->src[0].ssa];
//]
//[ discard
      } else if (op == nir_intrinsic_terminate || op == nir_intrinsic_demote) {
         memory["discarded"].b = true;
      } else if (op == nir_intrinsic_terminate_if || op == nir_intrinsic_demote_if) {
         memory["discarded"].b |= number(intr->src[0]) != 0;
//]
//[ geometry
      } else if (op == nir_intrinsic_emit_vertex || op == nir_intrinsic_emit_vertex_with_counter) {
         vertex++;
//]
//[ copy
      } else if (op == nir_intrinsic_copy_deref) {
         copy(values[intr->src[0].ssa].path, values[intr->src[1].ssa].path,
              nir_src_as_deref(intr->src[0])->type);
//]
//[ intel
      } else if (op == nir_intrinsic_resource_intel) {
         values[&intr->def] = values[intr->src[1].ssa];
//]
      } else if (std::string(nir_intrinsic_infos[op].name).starts_with("load_")) {
         for (unsigned i = 0; i < intr->def.num_components; i++)
            values[&intr->def].lanes[i] = memory[location(intr, &intr->def, i)];
//[ fetch
      } else if (nir_intrinsic_infos[op].has_dest) {
         fetch(nir_intrinsic_infos[op].name, &intr->def);
//]
      }
   }

   /* Names one component of what a load reads or a store writes. */
   std::string location(nir_intrinsic_instr *intr, nir_def *data, unsigned lane)
   {
      const nir_intrinsic_info &info = nir_intrinsic_infos[intr->intrinsic];
      std::string name = info.name;
      name.erase(0, name.find('_') + 1);

      if (name == "deref" || name == "reg") {
         name = values[intr->src[intr->intrinsic == nir_intrinsic_store_reg].ssa].path;
//[ geometry
         nir_deref_instr *deref = nir_src_as_deref(intr->src[0]);
         if (deref && deref->modes == nir_var_shader_out)
            name = indexed("vertex", vertex) + "." + name;
//]
         return data->num_components > 1 ? indexed(name, lane) : name;
      }
//[ lowered
//[ geometry

      if (name == "output")
         name = indexed("vertex", vertex) + "." + name;
//]

      /* The last index counts bytes in a buffer, and components anywhere else. */
      uint64_t last = lane + (nir_intrinsic_has_component(intr) ? nir_intrinsic_component(intr) : 0);
      unsigned base = nir_intrinsic_has_base(intr) ? nir_intrinsic_base(intr) : 0;
      unsigned first_src = !info.has_dest || intr->intrinsic == nir_intrinsic_load_interpolated_input;
      unsigned num_srcs = info.num_srcs;
      if (nir_intrinsic_has_align_mul(intr) && num_srcs > 0)
         last = base + number(intr->src[--num_srcs]) + lane * data->bit_size / 8;
      else if (nir_intrinsic_has_io_semantics(intr))
         name = indexed(name, nir_intrinsic_io_semantics(intr).location);
      else if (nir_intrinsic_has_base(intr))
         name = indexed(name, base);
      for (unsigned i = first_src; i < num_srcs; i++)
         name = indexed(name, number(intr->src[i]));
      return indexed(name, last);
//]
//[ !lowered
      return indexed(name, lane);
//]
   }
//]
};

} /* namespace */

