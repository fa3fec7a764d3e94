# frozen_string_literal: true

require_relative "files/picture"
require_relative "files/replacement"

module Gpuarr
  # Turns the arguments of {Gpuarr.load} and {Gpuarr.save} into open files and named arrays.
  # @api private
  module Files
    FORMATS = %i[npy npz safetensors png].freeze
    # What NumPy calls an array that is put in an archive without a name.
    UNNAMED = "arr_0"

    class << self
      def load(source, only, max_bytes)
        names = only && SmallArguments.list(only).map { |name| name_of(name) }
        return read(source, names, max_bytes) if stream?(source, :read)
        # Every format has a NUL among its first bytes, and no path has one.
        if source.is_a?(String) && source.b.include?("\0")
          raise ArgumentError, "a String is taken for a path; to load the bytes of a file, pass StringIO.new(bytes)"
        end

        File.open(File.path(source), "rb") { |file| read(file, names, max_bytes) }
      rescue FormatError => e
        raise FormatError, "cannot load #{path_of(source, :read)&.inspect || "the stream"}: #{e.message}", cause: nil
      end

      def save(destination, data, format:, compress:, range:)
        format = format ? checked_format(format) : implied_format(destination, data)
        raise ArgumentError, "compress: is for .npz, not .#{format}" if compress && format != :npz
        raise ArgumentError, "range: is for .png, not .#{format}" if range && format != :png

        arrays = named_arrays(data, format)
        format, arrays[UNNAMED] = Picture.encoded(arrays[UNNAMED], range) if format == :png
        writing(destination) do |io, kind|
          Native.save(io, kind, compress ? :compressed_npz : format, arrays.keys, arrays.values)
        end
      end

      private

      # A Pathname reads and writes too, but has no position.
      def stream?(object, action)
        object.respond_to?(action) && (object.respond_to?(:pos) || !object.respond_to?(:to_path))
      end

      def path_of(object, action)
        return File.path(object) unless stream?(object, action)

        object.path if object.respond_to?(:path)
      rescue IOError # a file without a name
        nil
      end

      def read(io, names, max_bytes)
        return Native.load(io, nil, names, max_bytes).first unless io.is_a?(File) && io.stat.file?

        io.read(0) # flushes what was written, and raises if the file is not open for reading
        start = io.pos
        loaded, length = Native.load(io, start, names, max_bytes)
        io.pos = start + length
        loaded
      end

      # Yields an IO and its kind: a +:stream+, or one of the empty files of {Replacement}.
      def writing(destination, &)
        if stream?(destination, :write)
          destination.binmode if destination.respond_to?(:binmode)
          yield destination, :stream
          destination.flush if destination.respond_to?(:flush)
        elsif File.exist?(path = File.path(destination)) && !File.file?(path)
          File.open(path, "wb") { |pipe| yield pipe, :stream }
        else
          Replacement.of(path, &)
        end
      end

      def checked_format(format)
        return format if FORMATS.include?(format)

        raise ArgumentError,
              "the format must be one of #{FORMATS.map(&:inspect).join(", ")}, not #{Native.describe(format)}"
      end

      def implied_format(destination, data)
        path = path_of(destination, :write)
        known = FORMATS.find { |format| File.extname(path.to_s).b.casecmp?(".#{format}") }
        return known if known
        return data.is_a?(Hash) ? :npz : :npy if stream?(destination, :write)

        raise ArgumentError, "#{path.inspect} ends in none of .#{FORMATS.join(", .")}: name one with format:"
      end

      def named_arrays(data, format)
        unless data.is_a?(Hash)
          raise ArgumentError, ".safetensors holds a Hash of named arrays" if format == :safetensors

          return { UNNAMED => numeric(data) }
        end
        raise ArgumentError, ".#{format} holds one array: save a Hash as .npz" if %i[npy png].include?(format)

        data.each_with_object({}) do |(key, array), arrays|
          name = name_of(key)
          raise ArgumentError, "two arrays are named #{name.inspect}" if arrays.key?(name)

          arrays[name] = numeric(array)
        end
      end

      def name_of(key)
        return key.to_s.encode(Encoding::UTF_8) if key.is_a?(String) || key.is_a?(Symbol)

        raise TypeError, "the name of an array is a String or a Symbol, not #{key.class}"
      end

      def numeric(value)
        array = NArray.__send__(:__adopt_numo, value) || value
        return array if array.is_a?(Traits::Elements)

        raise TypeError, "only arrays of a numeric class, such as DFloat, can be saved, not #{value.class}"
      end
    end
  end
  private_constant :Files
end
