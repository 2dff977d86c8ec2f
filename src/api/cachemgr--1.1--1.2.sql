\echo Use "ALTER EXTENSION cachemgr UPDATE" to load this file. \quit

CREATE TYPE cachemgr_role;
CREATE FUNCTION cachemgr_role_in(cstring) RETURNS cachemgr_role
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME';
CREATE FUNCTION cachemgr_role_out(cachemgr_role) RETURNS cstring
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME';
CREATE FUNCTION cachemgr_role_recv(internal) RETURNS cachemgr_role
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME';
CREATE FUNCTION cachemgr_role_send(cachemgr_role) RETURNS bytea
    STABLE STRICT LANGUAGE c AS 'MODULE_PATHNAME';
CREATE TYPE cachemgr_role (INPUT = cachemgr_role_in, OUTPUT = cachemgr_role_out,
                           RECEIVE = cachemgr_role_recv, SEND = cachemgr_role_send,
                           STORAGE = extended);
CREATE CAST (cachemgr_role AS text) WITH INOUT AS IMPLICIT;
CREATE CAST (text AS cachemgr_role) WITH INOUT AS ASSIGNMENT;
CREATE CAST (name AS cachemgr_role) WITH INOUT AS ASSIGNMENT;

ALTER TABLE cachemgr_definitions
    ALTER owner TYPE cachemgr_role USING owner::cachemgr_role,
    ALTER for_role TYPE cachemgr_role USING for_role::cachemgr_role;

COMMENT ON TYPE cachemgr_role IS 'The name of a role, which follows a rename and may be missing';
COMMENT ON FUNCTION cachemgr_role_in IS 'Reads a cachemgr_role';
COMMENT ON FUNCTION cachemgr_role_out IS 'Writes a cachemgr_role';
COMMENT ON FUNCTION cachemgr_role_recv IS 'Reads a cachemgr_role in binary';
COMMENT ON FUNCTION cachemgr_role_send IS 'Writes a cachemgr_role in binary';
