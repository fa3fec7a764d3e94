# frozen_string_literal: true

require_relative "choices"
require_relative "literals"
require_relative "oracle"
require_relative "program/expressions"
require_relative "program/steps"
require_relative "subscripts"
require_relative "types"

module Recorder
  # One random multi-step program. It runs while it is written, so each step can be checked to give
  # small, exactly representable values: then no order of evaluation, and no fused multiply-add, can
  # change a later comparison or rounding. Inexact results are returned but never fed back.
  class Program
    include Choices
    include Literals
    include Subscripts
    include Expressions
    include Steps

    Rejected = Class.new(StandardError)
    LIMIT = 2000
    STEPS = { chain: 6, view: 3, write: 7, reduce: 3, read: 2, copy: 2, mask: 2, inexact: 1, rebind: 1, input: 1,
              product: 1 }
            .flat_map { |name, weight| [name] * weight }.freeze

    def initialize(seed)
      @rng = Random.new(seed)
      @scope = Oracle.fresh_binding
      @lines = []
      @storage = {} # array variable => the variable that first owned its memory
      @used = []    # memory that some earlier result was computed from
      @scalars = []
      @results = []
      @names = [*"a".."z", *"aa".."az"] - %w[p]
    end

    def source
      @type = pick(%w[DFloat DFloat DFloat SFloat SFloat SFloat Int32 Int32 Int64 Int16 Int8 UInt8 UInt32 DComplex
                      SComplex])
      @dims = shape(pick(1, 2, 2, 2, 2, 3), max: pick(8, 8, 12))
      2.times { step_input }
      length = int(4..23)
      400.times do
        break if @lines.size >= length

        send("step_#{pick(STEPS)}")
      rescue Rejected
        next
      end
      returned = @storage.keys.first(2) | some(@storage.keys, 5) | @results | @scalars
      [*@lines, "[#{shuffle(returned).join(", ")}]"].join("; ")
    end

    private

    def run(code)
      @scope.eval(code)
    rescue StandardError
      raise Rejected
    end

    def insist(condition) = condition || raise(Rejected)
    def type_of(code) = Oracle.short_name(run(code).class)
    def dims_of(code) = run(code).shape
    def values_of(code) = run(code).then { _1.is_a?(XM::NArray) ? _1.to_a.flatten : [_1] }
    def mentioned(code) = code.scan(/(?<![\w.:])[a-z]{1,2}\b/).filter_map { @storage[_1] }
    def numeric_variable = insist(pick(@storage.keys.reject { type_of(_1) == "Bit" }.then { _1 + _1.last(2) }))
    def real_variable = numeric_variable.tap { insist REALS.include?(type_of(_1)) }
    def wrap(text) = text.start_with?("-") ? "(#{text})" : text

    def exact(code)
      values = values_of(code)
      insist values.size.between?(1, 24) && values.flat_map(&:rect).all? { _1.abs <= LIMIT && (_1 * 64 % 1).zero? }
      code
    end

    def emit(line)
      run(line)
      @used |= mentioned(line.sub(/\A\w+ = /, ""))
      @lines << line
    end

    def bind(code, storage = nil)
      name = @names.shift
      emit "#{name} = #{code.match?(/\A\((?<in>(?:[^()]|\(\g<in>\))*)\)\z/) ? code[1..-2] : code}"
      value = run(name)
      value.is_a?(XM::NArray) ? @storage[name] = storage || name : @scalars << name
    end

    def output(code)
      run(code)
      @results << @names.shift
      emit "#{@results.last} = #{code}"
    end

    def fits?(code, type)
      return COMPLEXES.include?(type) if values_of(code).any?(Complex)
      return true unless INTS.include?(type) && values_of(code).any?(Float)

      values_of(code).all? { _1.between?(XM.const_get(type)::MIN, XM.const_get(type)::MAX) }
    end
  end
end
