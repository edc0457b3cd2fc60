//! Compiles GLSL in a context that has no window.

use super::{Answer, Api, Device};
use crate::source::ShaderStage;
use anyhow::{Context as _, Result, anyhow, bail, ensure};
use gl::types::{GLchar, GLenum, GLint, GLsizei, GLuint};
use khronos_egl as egl;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr;

const PLATFORM_SURFACELESS: egl::Enum = 0x31dd;

/// Stubs for the stages that a draw needs. Each is linked as a program of its own, so that
/// the linker cannot take from it what a varying holds.
const VERTEX_STUB: &str = "attribute vec4 p; void main() { gl_Position = p; }";
const TESS_EVAL_STUB: &str = "#version 150\n#extension GL_ARB_tessellation_shader : require\n\
    layout(triangles) in; void main() { gl_Position = gl_TessCoord.xyzx; }";

/// While this lives, its context is current and `gl` can be called.
pub struct Context {
    egl: egl::DynamicInstance<egl::EGL1_5>,
    display: egl::Display,
}

impl Context {
    pub fn new() -> Result<Self> {
        // SAFETY: The library is the system's EGL, and this platform has no native display.
        let egl = unsafe { egl::DynamicInstance::<egl::EGL1_5>::load_required() }
            .map_err(|error| anyhow!("cannot load EGL: {error}"))?;
        let display = unsafe {
            egl.get_platform_display(
                PLATFORM_SURFACELESS,
                egl::DEFAULT_DISPLAY,
                &[egl::ATTRIB_NONE],
            )
        }
        .context("EGL has no Mesa behind it")?;
        egl.initialize(display).context("EGL found no driver")?;
        egl.bind_api(egl::OPENGL_API)?;
        // SAFETY: Mesa has EGL_KHR_no_config_context, in which a null config means none.
        let config = unsafe { egl::Config::from_ptr(ptr::null_mut()) };
        let context = egl.create_context(display, config, None, &[egl::NONE]);
        egl.make_current(display, None, None, Some(context.context("EGL gave no context")?))?;
        gl::load_with(|name| {
            egl.get_proc_address(name).map_or(ptr::null(), |f| f as *const c_void)
        });
        Ok(Self { egl, display })
    }

    pub fn describe(&self) -> Result<Device> {
        type GetDriverName = unsafe extern "system" fn(*mut c_void) -> *const c_char;
        let driver = self.egl.get_proc_address("eglGetDisplayDriverName").and_then(|function| {
            // SAFETY: The type is that of EGL_MESA_query_driver, which gives a C string or null.
            unsafe {
                let get_name = std::mem::transmute::<extern "system" fn(), GetDriverName>(function);
                string_at(get_name(self.display.as_ptr()))
            }
        });
        // SAFETY: The call gives a C string or null.
        let gl_string = |name| unsafe { string_at(gl::GetString(name).cast()) }.unwrap_or_default();
        let name = gl_string(gl::RENDERER);
        let version = gl_string(gl::VERSION);
        let glsl = gl_string(gl::SHADING_LANGUAGE_VERSION);
        let version = version[version.find("Mesa").unwrap_or(0)..].into();
        let glsl = glsl.replace('.', "").parse().ok();
        Ok(Device { driver, name, version, glsl, library: super::loaded_library(Api::OpenGl)? })
    }

    pub fn compile(&self, shaders: &[(ShaderStage, String)], is_whole: bool) -> Result<Answer> {
        let has = |stage| shaders.iter().any(|(given, _)| *given == stage);
        let program = match self.link(shaders, !is_whole)? {
            Ok(program) => program,
            Err(rejection) => return Ok(rejection),
        };
        if has(ShaderStage::Compute) {
            self.dispatch(program);
            return Ok(Answer::Compiled);
        }
        let mut stubs = Vec::new();
        if !has(ShaderStage::Vertex) {
            stubs.push((ShaderStage::Vertex, gl::VERTEX_SHADER_BIT, VERTEX_STUB));
        }
        if has(ShaderStage::TessCtrl) && !has(ShaderStage::TessEval) {
            stubs.push((ShaderStage::TessEval, gl::TESS_EVALUATION_SHADER_BIT, TESS_EVAL_STUB));
        }
        let primitive = if has(ShaderStage::TessCtrl) || has(ShaderStage::TessEval) {
            gl::PATCHES
        } else if has(ShaderStage::Geometry) {
            self.parameter(program, gl::GEOMETRY_INPUT_TYPE) as GLenum
        } else {
            gl::TRIANGLES
        };
        if is_whole {
            // SAFETY: It takes no pointer.
            unsafe { gl::UseProgram(program) };
        } else {
            self.bind_with_stubs(program, &stubs)?;
        }
        self.draw(primitive, self.colour_outputs(program, has(ShaderStage::Fragment)));
        Ok(Answer::Compiled)
    }

    fn parameter(&self, program: GLuint, name: GLenum) -> GLint {
        let mut value = 0;
        // SAFETY: Each parameter that is asked for is one number.
        unsafe { gl::GetProgramiv(program, name, &mut value) };
        value
    }

    /// Compiles and links a program, or gives the compiler's rejection. A separable program keeps
    /// all its inputs and outputs, whatever the other stages are.
    fn link(
        &self,
        shaders: &[(ShaderStage, String)],
        is_separable: bool,
    ) -> Result<Result<GLuint, Answer>> {
        // SAFETY: Each pointer is to a local value of the size that the call takes.
        unsafe {
            let program = gl::CreateProgram();
            for (index, (stage, text)) in shaders.iter().enumerate() {
                let shader = gl::CreateShader(shader_type(*stage)?);
                ensure!(shader != 0, "this driver has no {} shaders", stage.name());
                let text = CString::new(text.as_str()).context("the source has a NUL in it")?;
                gl::ShaderSource(shader, 1, &text.as_ptr(), ptr::null());
                gl::CompileShader(shader);
                let mut is_compiled = 0;
                gl::GetShaderiv(shader, gl::COMPILE_STATUS, &mut is_compiled);
                if is_compiled == 0 {
                    let errors = info_log(gl::GetShaderInfoLog, shader);
                    return Ok(Err(Answer::Rejected { unit: Some(index), errors }));
                }
                gl::AttachShader(program, shader);
            }
            gl::ProgramParameteri(program, gl::PROGRAM_SEPARABLE, is_separable.into());
            gl::LinkProgram(program);
            if self.parameter(program, gl::LINK_STATUS) == 0 {
                let errors = info_log(gl::GetProgramInfoLog, program);
                return Ok(Err(Answer::Rejected { unit: None, errors }));
            }
            Ok(Ok(program))
        }
    }

    fn bind_with_stubs(
        &self,
        program: GLuint,
        stubs: &[(ShaderStage, GLenum, &str)],
    ) -> Result<()> {
        let mut pipeline = 0;
        // SAFETY: The one pointer is to a local name.
        unsafe {
            gl::GenProgramPipelines(1, &mut pipeline);
            gl::BindProgramPipeline(pipeline);
            gl::UseProgramStages(pipeline, gl::ALL_SHADER_BITS, program);
            for &(stage, bit, text) in stubs {
                if let Ok(stub) = self.link(&[(stage, text.into())], true)? {
                    gl::UseProgramStages(pipeline, bit, stub);
                }
            }
        }
        Ok(())
    }

    /// How many attachments a program can write. A driver drops what is written to any other.
    fn colour_outputs(&self, program: GLuint, has_fragment_shader: bool) -> GLint {
        let mut outputs = 0;
        let mut count = 1;
        if has_fragment_shader {
            // SAFETY: The first call gives one number, and the second two.
            unsafe {
                gl::GetProgramInterfaceiv(
                    program,
                    gl::PROGRAM_OUTPUT,
                    gl::ACTIVE_RESOURCES,
                    &mut outputs,
                );
                for output in 0..outputs as GLuint {
                    let names = [gl::LOCATION, gl::ARRAY_SIZE];
                    let mut values = [0; 2];
                    gl::GetProgramResourceiv(
                        program,
                        gl::PROGRAM_OUTPUT,
                        output,
                        2,
                        names.as_ptr(),
                        2,
                        ptr::null_mut(),
                        values.as_mut_ptr(),
                    );
                    let [location, array_size] = values;
                    count = count.max(location.max(0) + array_size);
                }
            }
        }
        count.min(8)
    }

    /// Draws, since drivers finish a shader only when it is used. The draw is never flushed, so no
    /// GPU runs it.
    fn draw(&self, primitive: GLenum, attachments: GLint) {
        // SAFETY: Each pointer is to local names, of which the call is given the number.
        unsafe {
            let mut framebuffer = 0;
            gl::GenFramebuffers(1, &mut framebuffer);
            gl::BindFramebuffer(gl::FRAMEBUFFER, framebuffer);
            let attach = |point, format| {
                let mut buffer = 0;
                gl::GenRenderbuffers(1, &mut buffer);
                gl::BindRenderbuffer(gl::RENDERBUFFER, buffer);
                gl::RenderbufferStorage(gl::RENDERBUFFER, format, 1, 1);
                gl::FramebufferRenderbuffer(gl::FRAMEBUFFER, point, gl::RENDERBUFFER, buffer);
            };
            let colours =
                Vec::from_iter((0..attachments as GLenum).map(|n| gl::COLOR_ATTACHMENT0 + n));
            for &point in &colours {
                attach(point, gl::RGBA8);
            }
            attach(gl::DEPTH_ATTACHMENT, gl::DEPTH_COMPONENT24);
            gl::DrawBuffers(attachments, colours.as_ptr());
            gl::Enable(gl::DEPTH_TEST);
            let mut array = 0;
            gl::GenVertexArrays(1, &mut array);
            gl::BindVertexArray(array);
            // Six vertices are at least one primitive of any kind.
            gl::DrawArrays(primitive, 0, 6);
        }
    }

    /// Dispatches no workgroups. Such a dispatch reaches the driver only if it is indirect.
    fn dispatch(&self, program: GLuint) {
        let mut buffer = 0;
        let size = [0u32; 3];
        // SAFETY: The pointers are to a local name, and to the twelve bytes of `size`.
        unsafe {
            gl::UseProgram(program);
            gl::GenBuffers(1, &mut buffer);
            gl::BindBuffer(gl::DISPATCH_INDIRECT_BUFFER, buffer);
            gl::BufferData(gl::DISPATCH_INDIRECT_BUFFER, 12, size.as_ptr().cast(), gl::STATIC_DRAW);
            gl::DispatchComputeIndirect(0);
        }
    }
}

/// # Safety
/// The pointer has to be null or point to a C string.
unsafe fn string_at(pointer: *const c_char) -> Option<String> {
    if pointer.is_null() {
        return None;
    }
    Some(unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

fn shader_type(stage: ShaderStage) -> Result<GLenum> {
    Ok(match stage {
        ShaderStage::Vertex => gl::VERTEX_SHADER,
        ShaderStage::TessCtrl => gl::TESS_CONTROL_SHADER,
        ShaderStage::TessEval => gl::TESS_EVALUATION_SHADER,
        ShaderStage::Geometry => gl::GEOMETRY_SHADER,
        ShaderStage::Fragment => gl::FRAGMENT_SHADER,
        ShaderStage::Compute => gl::COMPUTE_SHADER,
        _ => bail!("a {} shader needs a Vulkan driver", stage.name()),
    })
}

fn info_log(get: unsafe fn(GLuint, GLsizei, *mut GLsizei, *mut GLchar), object: GLuint) -> String {
    let mut bytes = vec![0u8; 64 << 10];
    let mut length = 0;
    // SAFETY: The call is given the buffer's size.
    unsafe { get(object, bytes.len() as GLsizei, &mut length, bytes.as_mut_ptr().cast()) };
    String::from_utf8_lossy(&bytes[..length as usize]).into()
}
