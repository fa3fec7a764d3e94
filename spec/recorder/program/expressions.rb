# frozen_string_literal: true

module Recorder
  class Program
    # Source text for values that are computed from the variables so far.
    module Expressions
      # A variable, or a view of one, that broadcasts to +dims+; otherwise a literal.
      def operand(dims, type)
        6.times do
          name = numeric_variable
          code = name + pick("", "", "", ".reverse", ".transpose",
                             dims_of(name).size > 1 ? pick("[0,false]", "[false,-1..-1]") : ".reverse")
          own = dims_of(code)
          return code if own.size <= dims.size && own.zip(dims.last(own.size)).all? { |m, n| m == n || m == 1 }
        end
        literal(type, dims.last(1), :positive)
      end

      def small_scalar(type)
        return pick(@scalars) if @scalars.any? && chance(0.3)
        return pick(%w[0.5 1.5 2 3 -1 0.25 -2.0 1]) if FLOATS.include?(type) || chance(0.06)

        number(type == "Bit" ? "UInt8" : type, :nonzero)
      end

      # Applies one operation that always makes a new array.
      def extend_chain(code)
        type = type_of(code)
        other = chance(0.55) ? operand(dims_of(code), type) : wrap(small_scalar(type))
        options = %w[+ + - - * *].map { chance(0.75) ? "(#{code} #{_1} #{other})" : "(#{other} #{_1} #{code})" }
        options += ["(-#{code})", "#{code}.square"]
        if COMPLEXES.include?(type)
          options << "#{code}.#{pick(%w[real imag conj im])}"
        elsif values_of(other).none?(Complex)
          options += real_operations(code, other, type) + operations_by_type(code, type)
        end
        exact(pick(options))
      end

      def real_operations(code, other, type)
        options = ["(#{code} / #{pick(other, "2", "4")})", "(#{code} % #{int(2..7)})",
                   "#{code}.#{pick(%w[abs abs sign])}", "#{code}.clip(#{int(0..2)}, #{int(3..9)})", "(#{code}**2)",
                   "(#{code} * XM::#{type}.cast(#{code} > #{int(0..3)}))"]
        return options unless fits?(other, type) && chance(0.7) && same_kind?(other, type)

        options << "XM::#{type}.#{pick(%w[maximum minimum])}(#{code}, #{other})"
      end

      def operations_by_type(code, type)
        own = if INTS.include?(type)
                "(#{code} #{pick("& 7", "| 5", "^ 3", ">> 1")})"
              else
                "#{code}.#{pick(%w[floor ceil round trunc rint])}"
              end
        target = pick(%w[DFloat SFloat Int32 Int64 Int16 Int8 UInt8] - [type])
        fits?(code, target) ? [own, pick("XM::#{target}.cast(#{code})", "#{code}.cast_to(XM::#{target})")] : [own]
      end

      def same_kind?(code, type) = run(code).is_a?(XM::NArray) ? type_of(code) == type : run(code).is_a?(Integer)

      def chain(start, length = pick(1, 1, 2, 2, 3, 4)) = length.times.inject(start) { |code, _| extend_chain(code) }

      # What to write into +name+. Its own memory may be read only through a new temporary.
      def source_for(name, dims)
        code = operand(dims, type_of(name))
        code = chain(code, pick(1, 1, 2)) if mentioned(code).include?(@storage[name]) || chance(0.4)
        insist fits?(code, type_of(name))
        code
      end

      def mask_for(name)
        stored = @storage.keys.select { type_of(_1) == "Bit" && dims_of(_1) == dims_of(name) }
        code = stored.any? && chance(0.6) ? pick(stored) : comparison(name)
        insist values_of(code).include?(1)
        code
      end

      def comparison(code)
        other = chance(0.5) ? operand(dims_of(code), type_of(code)) : int(0..4).to_s
        chance(0.8) ? "(#{code} #{pick(%w[> >= < <=])} #{other})" : "#{code}.#{pick(%w[eq ne])}(#{other})"
      end
    end
  end
end
