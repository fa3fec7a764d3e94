# frozen_string_literal: true

module Recorder
  class Program
    # The kinds of statement. Each adds one to the program, or raises Rejected.
    module Steps
      def step_input
        type = chance(0.8) ? @type : real_type
        dims = @lines.empty? ? @dims : narrower(@dims)
        bind(chance(0.25) ? "XM::#{type}.new(#{dims.join(",")}).seq(#{int(0..4)})" : literal(type, dims))
      end

      def step_chain = bind(chain(numeric_variable))

      def step_view
        name = pick(@storage.keys)
        dims = dims_of(name)
        code = name + pick("[#{subscripts(dims, repeats: false).first}]", "[#{subscripts(dims, repeats: false).first}]",
                           pick(".transpose", ".reverse(#{axis_of(dims)})", ".flatten", ".view", ".diagonal",
                                ".expand_dims(0)", ".transpose"))
        insist run(code).is_a?(XM::NArray) && dims_of(code).size <= 3
        bind(exact(code), @storage[name])
      end

      def step_write
        name = pick(@storage.keys.select { @used.include?(@storage[_1]) || chance(0.1) }) or raise Rejected
        type = type_of(name)
        index, part = subscripts(dims_of(name), repeats: false)
        return emit(pick("#{name}[#{index}] = #{int(0..1)}", "#{name}.store(~#{name})")) if type == "Bit"

        value = small_scalar(type).tap { insist fits?(_1, type) }
        kind = int(0..11)
        line = kind < 4 ? indexed_write(name, kind, index, part, value) : whole_write(name, kind, value)
        run("trial = #{name}.dup; #{line.gsub("@", "trial")}")
        exact("trial")
        emit line.gsub("@", name)
      end

      # In a write, "@" stands for the target, so that it can first be tried on a copy.
      def indexed_write(name, kind, index, part, value)
        case kind
        when 0, 1 then "@[#{index}] = #{value}"
        when 2 then part.empty? ? "@[#{index}] += #{value}" : "@[#{index}] = #{source_for(name, part)}"
        else "@[#{index}] #{pick(%w[+= -= *=])} #{number(type_of(name), :positive)}"
        end
      end

      def whole_write(name, kind, value)
        source = -> { source_for(name, dims_of(name)) }
        case kind
        when 4, 5 then "@.store(#{source.call})"
        when 6 then pick("@.fill(#{value})", "@.seq(#{int(0..5)}, #{int(1..3)})")
        when 7, 8 then "@.inplace #{pick(%w[+ - *])} #{source.call}"
        when 9
          pick("@.inplace #{pick(%w[+ - *])} #{value}", "(@.inplace * #{value}) + #{int(1..5)}",
               "#{source.call} - @.inplace")
        when 10 then "@[#{mask_for(name)}] = #{value}"
        else
          insist REALS.include?(type_of(name))
          pick("@.inplace.abs", "-@.inplace", "@.inplace.clip(1, 4)", "@.inplace.square")
        end
      end

      def step_mask
        name = real_variable
        mask = mask_for(name)
        case int(0..5)
        when 0, 1 then bind(comparison(chance(0.5) ? chain(name, 1) : name).tap { run(_1) })
        when 2 then bind("(#{mask} #{pick(%w[& | ^])} #{pick("", "~")}#{comparison(name)})".tap { run(_1) })
        when 3 then output("#{mask}.#{pick(%w[count_true count_false where any? all?])}")
        else bind(exact("#{name}[#{mask}#{pick("", ".where")}]"), @storage[name])
        end
      end

      def step_reduce
        code = chance(0.5) ? chain(numeric_variable, int(1..2)) : numeric_variable
        dims = dims_of(code)
        method = COMPLEXES.include?(type_of(code)) ? "sum" : pick(%w[sum sum sum max min argmax min_index])
        if dims.size > 1 && chance(0.7)
          options = ["axis: #{axis_of(dims)}", ("keepdims: true" if method.size == 3 && chance(0.5))]
        end
        reduced = exact("#{code}.#{method}#{args(options)}")
        bind(chance(0.25) && run(reduced).is_a?(XM::NArray) ? extend_chain(reduced) : reduced)
      end

      def step_read
        name = pick(@storage.keys)
        output(pick("#{name}.to_a", "#{name}[#{dims_of(name).map { int(-_1..._1) }.join(", ")}]",
                    "#{name}[#{int(0...run(name).size)}]"))
      end

      def step_copy
        name = numeric_variable
        dims = dims_of(name)
        bind exact(name + pick(".dup", ".dup", ".copy", ".reshape(#{shuffle(dims).join(",")})",
                               ".cumsum(axis: #{axis_of(dims)})", ".sort(axis: #{axis_of(dims)})",
                               ".concatenate(#{name}.reverse)", ".transpose.dup"))
      end

      def step_product
        left = real_variable
        right = pick("#{real_variable}.transpose", real_variable)
        insist run(right).contiguous? || run(right).fortran_contiguous? # dot misreads an index-array view
        call = pick(".dot(%s)", ".mulsum(%s, axis: -1)")
        exact("XM::DFloat.cast(#{left}).abs#{format(call, "XM::DFloat.cast(#{right}).abs")}")
        insist dims_of(left).last == dims_of(right)[call.include?("dot") && dims_of(right).size > 1 ? -2 : -1]
        bind exact(left + format(call, right))
      end

      def step_inexact
        code = chance(0.5) ? chain(real_variable, 1) : real_variable
        insist REALS.include?(type_of(code)) && values_of(code).all? { _1.abs <= 40 }
        output pick("XM::NMath.#{pick(%w[sin cos tanh exp atan])}(#{code})#{pick("", " * 2", ".abs + 1")}",
                    "XM::NMath.#{pick(%w[sqrt log1p])}(#{code}.abs)#{pick("", ".sum", " / 3")}",
                    "#{code}.#{pick(%w[mean rms])}#{args(axis_argument(dims_of(code), several: false))}")
      end

      # Points a variable at a new array, perhaps in a loop, while views of the old one live on.
      def step_rebind
        name = numeric_variable
        update = "#{pick(%w[+ - *])} " \
                 "#{chance(0.5) ? operand(dims_of(name), type_of(name)) : small_scalar(type_of(name))}"
        rounds = update.match?(/\b#{name}\b/) ? 1 : pick(1, 2, 3)
        rounds.times.inject(name) { |code, _| exact("(#{code} #{update})") }
        line = "#{name} #{update.sub(" ", "= ")}"
        emit(rounds == 1 ? line : "#{rounds}.times { #{line} }")
        @storage[name] = "#{name}#{@lines.size}"
      end
    end
  end
end
