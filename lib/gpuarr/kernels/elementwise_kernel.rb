# frozen_string_literal: true

require_relative "loop_kernel"

module Gpuarr
  # CUDA code that runs once for each element of its arguments, which are broadcast and may be any views.
  # See docs/kernels.md.
  class ElementwiseKernel < LoopKernel
    # Nothing is compiled before the first call.
    # @param inputs [String] such as <tt>"T x, SFloat scale, raw T table"</tt>; a capital letter stands for any class
    # @param outputs [String] in the same form
    # @param body [String] statements that set the outputs. They may read +i+, the element's position in row-major
    #   order, and +n+, the number of elements
    # @param name [String, Symbol] for error messages
    # @param preamble [String] functions, types and constants for the body
    # @example
    #   ElementwiseKernel.new("T x, T y", "T z", "z = (x - y) * (x - y);", name: "distance").name # => "distance"
    def initialize(inputs, outputs, body, name: "kernel", preamble: "")
      super(inputs, outputs, name, preamble)
      @body = KernelSource.piece("body", body)
    end

    # Runs the kernel. It does not wait for the GPU.
    # @param arguments [Array<NArray, Array, Numeric, nil>] the inputs, and then perhaps all the outputs, with +nil+
    #   for one to be made. The body sees the old values of an output that is given, and zeros in any other
    # @param shape [Array<Integer>, Integer, nil] of the loop; by default what the arguments broadcast to
    # @return [NArray, Array<NArray>] the output, or all of them
    # @raise [CompileError] if the code does not compile
    # @raise [DeviceError] if there is no GPU
    def call(*arguments, shape: nil)
      prepared = prepare_call(arguments, shape)
      Native.require_gpu(name)
      outputs = Native.run_kernel(*prepared)
      outputs = deliver(outputs, arguments.drop(@inputs.size)) if arguments.size > @inputs.size
      outputs.size == 1 ? outputs.first : outputs
    end

    # Compiles what {#call} would run for these arguments, and runs nothing. It needs NVRTC, but no GPU.
    # @return [String] the whole CUDA source
    # @raise [CompileError]
    def check(*arguments, shape: nil) = Native.check_kernel(*prepare_call(arguments, shape))

    private

    def prepare_call(arguments, shape)
      check_count(arguments, @inputs.size, @parameters.size)
      return prepare_inputs(arguments).push(shape, nil) if arguments.size == @inputs.size && @outputs.none?(&:raw?)

      given = @outputs.zip(arguments.drop(@inputs.size)).each { |parameter, output| check_output(parameter, output) }
      types = types_for(arguments)
      starts = given.zip(types.drop(@inputs.size)).map do |(parameter, output), type|
        output if output && (parameter.accept(output, type).__send__(:__filled?) || parameter.raw?)
      end
      [*prepare(arguments.take(@inputs.size) + starts, types), loop_shape(given, shape), nil]
    end

    def deliver(results, outputs)
      @outputs.zip(outputs).map do |parameter, given|
        next given if parameter.raw?

        # A result that is not freed would share the output's buffer until Ruby collects it.
        result = results.shift
        given ? given.store(result).tap { result.free } : result
      end
    end

    def check_output(parameter, output)
      return output.__send__(:__check_writable) if output.is_a?(NArray)
      return if output.nil? && !parameter.raw?

      raise TypeError, "the output #{parameter.name} must be an array, not #{Native.describe(output)}"
    end

    def loop_shape(given, shape)
      shapes = given.filter_map { |parameter, output| output&.shape unless parameter.raw? }
      shapes << Bit.new(SmallArguments.list(shape)).shape if shape
      return shapes.first if shapes.uniq.size <= 1

      raise NArray::ShapeError, "the outputs of #{name} must have one shape, not #{shapes.uniq.inspect[1..-2]}"
    end

    def functions(slots) = "#{function_of_element("void element", slots, declare_outputs(slots))}{#{@body};}}\n"
  end
end
